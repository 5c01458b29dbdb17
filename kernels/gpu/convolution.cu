#include <ATen/ops/empty_like.h>

#include "kernels/gpu/launch.cuh"

namespace revdarts::kernels::gpu {
namespace {

// A run of taps.
struct Taps {
  int first;
  int end;

  __device__ bool has(int tap) const { return tap >= first && tap < end; }
};

// Tap j of a row reads row - before + j.
struct Windows {
  Windows(const Window& window, int64_t padded)
      : taps(static_cast<int>(window.taps)),
        before(static_cast<int>(window.before())),
        time(static_cast<int>(padded)),
        lengths(window.lengths, padded) {}

  // The taps of this row that fall inside its sentence.
  __device__ Taps reading(int row) const {
    const int start = (row % time) - before;
    return {max(0, -start), min(taps, static_cast<int>(lengths[row / time]) - start)};
  }

  // The taps by which this row is read: tap j by row + before - j.
  __device__ Taps read_by(int row) const {
    const int reader = (row % time) + before;
    return {max(0, reader - time + 1), row % time < lengths[row / time] ? min(taps, reader + 1) : 0};
  }

  int taps;
  int before;
  int time;
  SentenceLengths lengths;
};

// A warp takes one head of one row, with a tap in each lane.
struct Heads {
  Heads(const Tensor& x, const Tensor& tap_logits, const Window& window)
      : windows(window, x.size(1)),
        input(x),
        logits(tap_logits),
        count(logits.width() / windows.taps),
        width(input.width() / count) {
    TORCH_CHECK(windows.taps <= kWarp, "a GPU's dynamic convolution has at most 32 taps. Set compute.tuned=false");
  }

  __device__ float weight(int row, int head, int lane) const {
    const float logit = lane < windows.taps ? logits(row, (head * windows.taps) + lane) : kLowest;
    const float power = expf(logit - over_warp<Max>(logit));
    return power / over_warp<Sum>(power);
  }

  Windows windows;
  View input;
  View logits;
  int count;
  int width;
};

}  // namespace

void unfold(const Tensor& x, const Window& window, const Tensor& y) {
  const Windows windows(window, x.size(1));
  const View input(x);
  const View output(y);
  for_each_element(input, [=] __device__(int row, int c) {
    const Taps inside = windows.reading(row);
    for (int tap = 0; tap < windows.taps; ++tap) {
      output.set(row, (tap * input.width()) + c, inside.has(tap) ? input(row - windows.before + tap, c) : 0);
    }
  });
}

void unfold_backward(const Window& window, const Tensor& dy, const Tensor& dx) {
  const Windows windows(window, dx.size(1));
  const View from(dy);
  const View to(dx);
  for_each_element(to, [=] __device__(int row, int c) {
    const Taps taps = windows.read_by(row);
    float sum = 0;
    for (int tap = taps.first; tap < taps.end; ++tap) sum += from(row + windows.before - tap, (tap * to.width()) + c);
    to.set(row, c, sum);
  });
}

void dynamic_convolution(const Tensor& x, const Tensor& logits, const Window& window, const Tensor& y) {
  const Heads heads(x, logits, window);
  const View output(y);
  for_each_warp(output.count() * heads.count, [=] __device__(int index, int lane) {
    const int row = index / heads.count;
    const int head = index % heads.count;
    const float weight = heads.weight(row, head, lane);
    const Taps taps = heads.windows.reading(row);
    for (int first = 0; first < heads.width; first += kWarp) {
      // Spare lanes repeat the last channel, since every lane must take part in a shuffle.
      const int c = (head * heads.width) + min(first + lane, heads.width - 1);
      float sum = 0;
      for (int tap = taps.first; tap < taps.end; ++tap) {
        sum += __shfl_sync(kAllLanes, weight, tap) * heads.input(row - heads.windows.before + tap, c);
      }
      if (first + lane < heads.width) output.set(row, c, sum);
    }
  });
}

void dynamic_convolution_backward(const Tensor& x, const Tensor& logits, const Window& window, const Tensor& dy,
                                  const Tensor& dx, const Tensor& dlogits) {
  const Heads heads(x, logits, window);
  const Tensor softmax = at::empty_like(logits, logits.options().dtype(at::kFloat), at::MemoryFormat::Contiguous);
  const View weights(softmax);
  const View from(dy);
  const View to_input(dx);
  const View to_logits(dlogits);
  for_each_warp(from.count() * heads.count, [=] __device__(int index, int lane) {
    const int row = index / heads.count;
    const int head = index % heads.count;
    const Taps taps = heads.windows.reading(row);
    float dweight = 0;
    for (int tap = taps.first; tap < taps.end; ++tap) {
      float sum = 0;
      for (int c = (head * heads.width) + lane; c < (head + 1) * heads.width; c += kWarp) {
        sum += from(row, c) * heads.input(row - heads.windows.before + tap, c);
      }
      sum = over_warp<Sum>(sum);
      if (lane == tap) dweight = sum;
    }
    const float weight = heads.weight(row, head, lane);
    const float mean = over_warp<Sum>(weight * dweight);
    if (lane >= heads.windows.taps) return;
    weights.set(row, (head * heads.windows.taps) + lane, weight);
    to_logits.set(row, (head * heads.windows.taps) + lane, weight * (dweight - mean));
  });
  for_each_element(to_input, [=] __device__(int row, int c) {
    const Taps taps = heads.windows.read_by(row);
    const int first_weight = c / heads.width * heads.windows.taps;
    float sum = 0;
    for (int tap = taps.first; tap < taps.end; ++tap) {
      const int reader = row + heads.windows.before - tap;
      sum += weights(reader, first_weight + tap) * from(reader, c);
    }
    to_input.set(row, c, sum);
  });
}

}  // namespace revdarts::kernels::gpu
