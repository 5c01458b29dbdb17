#include "kernels/convolution.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/dynamic_convolution.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

int64_t tile_sentences(const Tensor& x) {
  constexpr int64_t kTilePositions = 128;
  return std::max<int64_t>(1, kTilePositions / x.size(1));
}

// A few whole sentences end to end, with time along the lanes. Masks keep a tap from reading a neighbour.
struct Tile {
  Tile(const Tensor& x, const Tensor& logits, const Window& window)
      : input_rows(x),
        logit_rows(logits),
        time(x.size(1)),
        sentences(tile_sentences(x)),
        taps(window.taps),
        before(window.before()),
        heads(logit_rows.width / taps),
        head_width(input_rows.width / heads),
        lengths(window.lengths, time),
        input(columns(input_rows.width)),
        weights(columns(logit_rows.width)),
        readable(columns(2)) {}

  Columns columns(int64_t channels) const { return {channels, sentences * time, taps}; }

  void read(Chunk chunk) {
    first = chunk.begin * time;
    count = (chunk.end - chunk.begin) * time;
    input.read(input_rows, first, count);
    weights.read(logit_rows, first, count);
    for (int64_t sentence = chunk.begin, i = 0; sentence < chunk.end; ++sentence) {
      for (int64_t t = 0; t < time; ++t, ++i) {
        readable[0][i] = static_cast<float>(before - t);
        readable[1][i] = static_cast<float>(before - t + lengths[sentence]);
      }
    }
    std::fill(readable[1] + count, readable[1] + round_up(count, kLanes), kMasked);
  }

  // Zeroes the lanes in which the tap falls outside the sentence.
  HWY_INLINE Vector masked(Vector v, int64_t tap, int64_t at) const {
    const Vector j = splat(static_cast<float>(tap));
    return hn::IfThenElseZero(hn::And(hn::Ge(j, load(readable[0] + at)), hn::Lt(j, load(readable[1] + at))), v);
  }

  HWY_INLINE void mask_weights(int64_t head, int64_t at) const {
    for (int64_t tap = 0; tap < taps; ++tap) {
      float* weight = weights[(head * taps) + tap] + at;
      store(masked(load(weight), tap, at), weight);
    }
  }

  Rows input_rows;
  Rows logit_rows;
  int64_t time;
  int64_t sentences;
  int64_t taps;
  int64_t before;
  int64_t heads;
  int64_t head_width;
  SentenceLengths lengths;
  Columns input;
  Columns weights;
  Columns readable;  // for each position, its first tap inside the sentence and its first beyond
  int64_t first = 0;
  int64_t count = 0;
};

// How the addresses of a sum's two factors move from term to term.
struct Walk {
  int64_t terms;
  int64_t shared_step;
  int64_t own_step;
};

template <int64_t kCount>
HWY_INLINE void sum_some(const float* shared, const float* own, int64_t own_stride, Walk walk, float* out,
                         int64_t out_stride) {
  std::array<Vector, kCount> sums;
  HWY_UNROLL(4)
  for (Vector& sum : sums) sum = zero();
  for (int64_t term = 0; term < walk.terms; ++term, shared += walk.shared_step, own += walk.own_step) {
    const Vector factor = load(shared);
    HWY_UNROLL(4)
    for (int64_t i = 0; i < kCount; ++i) sums[i] = hn::MulAdd(factor, load(own + (i * own_stride)), sums[i]);
  }
  HWY_UNROLL(4)
  for (int64_t i = 0; i < kCount; ++i) store(sums[i], out + (i * out_stride));
}

// `count` sums of products, whose first factors they share.
HWY_INLINE void sum_products(int64_t count, const float* shared, const float* own, int64_t own_stride, Walk walk,
                             float* out, int64_t out_stride) {
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    sum_some<4>(shared, own + (i * own_stride), own_stride, walk, out + (i * out_stride), out_stride);
  }
  for (; i < count; ++i)
    sum_some<1>(shared, own + (i * own_stride), own_stride, walk, out + (i * out_stride), out_stride);
}

void dynamic_convolution(const Tensor& x, const Tensor& logits, const Window& window, const Tensor& y) {
  const Rows output_rows(y);
  on_each_thread(x.size(0), tile_sentences(x), [&](Worker worker) {
    Tile tile(x, logits, window);
    const Columns output = tile.columns(output_rows.width);
    const int64_t stride = output.stride();
    while (const auto chunk = worker.next()) {
      tile.read(*chunk);
      for (int64_t head = 0; head < tile.heads; ++head) {
        const int64_t channel = head * tile.head_width;
        for (int64_t at = 0; at < tile.count; at += kLanes) {
          float* weights = tile.weights[head * tile.taps] + at;
          softmax_down(weights, tile.taps, stride);
          tile.mask_weights(head, at);
          sum_products(tile.head_width, weights, tile.input[channel] + (at - tile.before), stride,
                       {.terms = tile.taps, .shared_step = stride, .own_step = 1}, output[channel] + at, stride);
        }
      }
      output.write(output_rows, tile.first, tile.count);
    }
  });
}

// Leaves the masked weights in the tile, for the gradient of the input.
HWY_INLINE void logits_backward(const Tile& tile, int64_t head, int64_t at, const Columns& dy, const Columns& dlogits) {
  const int64_t stride = dy.stride();
  const int64_t channel = head * tile.head_width;
  float* weights = tile.weights[head * tile.taps] + at;
  float* gradient = dlogits[head * tile.taps] + at;
  softmax_down(weights, tile.taps, stride);
  sum_products(tile.taps, dy[channel] + at, tile.input[channel] + (at - tile.before), 1,
               {.terms = tile.head_width, .shared_step = stride, .own_step = stride}, gradient, stride);
  for (int64_t tap = 0; tap < tile.taps; ++tap) {
    store(tile.masked(load(gradient + (tap * stride)), tap, at), gradient + (tap * stride));
  }
  softmax_down_backward(weights, gradient, tile.taps, stride, 1);
  tile.mask_weights(head, at);
}

void dynamic_convolution_backward(const Tensor& x, const Tensor& logits, const Window& window, const Tensor& dy,
                                  const Tensor& dx, const Tensor& dlogits) {
  const Rows dy_rows(dy);
  const Rows dx_rows(dx);
  const Rows dlogit_rows(dlogits);
  on_each_thread(x.size(0), tile_sentences(x), [&](Worker worker) {
    Tile tile(x, logits, window);
    const Columns doutput = tile.columns(dy_rows.width);
    const Columns dinput = tile.columns(dy_rows.width);
    const Columns dweights = tile.columns(dlogit_rows.width);
    const int64_t stride = doutput.stride();
    // What an earlier, longer tile left behind is masked to stay inside its own sentences, so it does no harm.
    while (const auto chunk = worker.next()) {
      tile.read(*chunk);
      doutput.read(dy_rows, tile.first, tile.count);
      for (int64_t head = 0; head < tile.heads; ++head) {
        const int64_t channel = head * tile.head_width;
        for (int64_t at = 0; at < tile.count; at += kLanes) logits_backward(tile, head, at, doutput, dweights);
        for (int64_t at = 0; at < tile.count; at += kLanes) {
          const int64_t reader = at + tile.before;
          sum_products(tile.head_width, tile.weights[head * tile.taps] + reader, doutput[channel] + reader, stride,
                       {.terms = tile.taps, .shared_step = stride - 1, .own_step = -1}, dinput[channel] + at, stride);
        }
      }
      dinput.write(dx_rows, tile.first, tile.count);
      dweights.write(dlogit_rows, tile.first, tile.count);
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(dynamic_convolution);
void tuned::dynamic_convolution(const Tensor& x, const Tensor& logits, const Window& window, const Tensor& y) {
  REVDARTS_KERNEL(x, dynamic_convolution)(x, logits, window, y);
}

HWY_EXPORT(dynamic_convolution_backward);
void tuned::dynamic_convolution_backward(const Tensor& x, const Tensor& logits, const Window& window, const Tensor& dy,
                                         const Tensor& dx, const Tensor& dlogits) {
  REVDARTS_KERNEL(x, dynamic_convolution_backward)(x, logits, window, dy, dx, dlogits);
}

}  // namespace revdarts::kernels
#endif
