#include "kernels/cross_entropy.h"

#include <ATen/core/Reduction.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/full_like.h>

#include "kernels/autograd.h"

namespace revdarts::kernels {

int64_t positions_at_once(const Path& path, int64_t vocabulary_size) {
  constexpr int64_t kOnCpu = 256;
  constexpr int64_t kLogitsOnGpu = int64_t{1} << 27;
  return path.device.is_cpu() ? kOnCpu : std::max(kOnCpu, kLogitsOnGpu / vocabulary_size);
}

LossSums cross_entropy(const Path& path, const Tensor& logits, const Tensor& targets, const CrossEntropy& how,
                       const Tensor& gradient) {
  if (path.tuned) return tuned::cross_entropy(logits, targets, how, gradient);
  const auto loss = [&](const Tensor& x, double smoothing) {
    return at::cross_entropy_loss(x, targets, {}, at::Reduction::Sum, how.ignored_target, smoothing);
  };
  const Recording smoothed([&](const std::vector<Tensor>& in) { return loss(in[0], how.smoothing); }, {logits});
  if (gradient.defined()) smoothed.backward(at::full_like(smoothed.value(), how.gradient_scale), {gradient.zero_()});
  return {smoothed.value().item<double>(), loss(logits, 0).item<double>()};
}

}  // namespace revdarts::kernels
