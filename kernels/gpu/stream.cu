#include <ATen/ops/zeros.h>

#include "kernels/gpu/launch.cuh"
#include "kernels/hash.h"

namespace revdarts::kernels::gpu {
namespace {

class Mask {
 public:
  Mask(const Dropout& dropout, int64_t time)
      : sentence_key_(static_cast<uint32_t>(dropout.key.bits() + dropout.first_sentence)),
        time_key_(static_cast<uint32_t>(dropout.key.bits() >> 32)),
        threshold_(dropout.threshold()),
        scale_(static_cast<float>(dropout.scale())),
        time_(static_cast<uint32_t>(time)) {}

  // The product is rounded on its own, as in the twin, and not fused into a later sum.
  __device__ float operator()(const View& x, int row, int channel) const {
    const uint32_t start = hash32(hash32(sentence_key_ + (row / time_)) + time_key_ + (row % time_));
    return __fmul_rn(x(row, channel), hash32(start + (channel * kHashStride)) < threshold_ ? 0 : scale_);
  }

 private:
  uint32_t sentence_key_;
  uint32_t time_key_;
  uint32_t threshold_;
  float scale_;
  uint32_t time_;
};

}  // namespace

void apply_dropout(const Tensor& x, const Dropout& dropout, const Tensor& y) {
  const View input(x);
  const View output(y);
  const Mask drop(dropout, x.size(1));
  for_each_element(input, [=] __device__(int row, int c) { output.set(row, c, drop(input, row, c)); });
}

void update_stream(const Tensor& stream, const Tensor& update, const StreamUpdate& how, const Tensor& result) {
  const View before(stream);
  const View change(update);
  const View after(result);
  const Mask drop(how.dropout, stream.size(1));
  const bool on_grid = how.on_grid;
  const float sign = how.sign;
  for_each_element(before, [=] __device__(int row, int c) {
    const float dropped = drop(change, row, c);
    const float rounded = on_grid ? rintf(dropped * kGridPointsPerUnit) / kGridPointsPerUnit : dropped;
    const float sum = fmaf(rounded, sign, before(row, c));
    after.set(row, c, !on_grid || fabsf(sum) < kGridRange ? sum : NAN);
  });
}

uint32_t grid_checksum(const Tensor& stream) {
  const View rows(stream);
  const Tensor checksum = at::zeros({}, stream.options().dtype(at::kInt));
  auto* total = static_cast<uint32_t*>(checksum.data_ptr());
  for_each_warp(rows.count(), [=] __device__(int row, int lane) {
    uint32_t sum = 0;
    for (int c = lane; c < rows.width(); c += kWarp) {
      const uint32_t place = (static_cast<uint32_t>(row) * rows.width()) + c;
      sum += hash32(static_cast<int32_t>(rows(row, c) * kGridPointsPerUnit) + (place * kHashStride));
    }
    sum = over_warp<Sum>(sum);
    if (lane == 0) atomicAdd(total, sum);
  });
  return static_cast<uint32_t>(checksum.item<int32_t>());
}

}  // namespace revdarts::kernels::gpu
