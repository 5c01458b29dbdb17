#include "kernels/cross_entropy.h"

#include <cmath>
#include <optional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/cross_entropy.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE LossSums of_position(float* logits, int64_t size, int64_t target, const CrossEntropy& how,
                                const std::optional<Row>& gradient) {
  const Row row(logits);
  Vector maxima = splat(kMasked);
  Vector sums = zero();
  for_each_span(size, [&](Span span) {
    const Vector x = load(row, span);
    maxima = hn::Max(maxima, hn::IfThenElse(lanes_of(span), x, splat(kMasked)));
    sums = hn::Add(sums, x);
  });
  const float largest = hn::ReduceMax(kFloats, maxima);
  const double of_target = logits[target];
  const double mean = sum_of(sums) / static_cast<double>(size);
  const double total = exponentiate(row, size, largest);
  const double log_total = largest + std::log(total);
  if (gradient) {
    logits[target] -= static_cast<float>((1 - how.smoothing) * total);
    const Vector scale = splat(static_cast<float>(how.gradient_scale / total));
    const Vector uniform = splat(static_cast<float>(how.gradient_scale * how.smoothing / static_cast<double>(size)));
    for_each_span(size,
                  [=, out = *gradient](Span span) { store(hn::MulSub(load(row, span), scale, uniform), out, span); });
  }
  return {log_total - ((1 - how.smoothing) * of_target) - (how.smoothing * mean), log_total - of_target};
}

LossSums cross_entropy(const Tensor& logits, const Tensor& targets, const CrossEntropy& how, const Tensor& gradient) {
  const int64_t size = logits.size(1);
  const auto* target = targets.const_data_ptr<int64_t>();
  auto* first = logits.data_ptr<float>();
  const std::optional<Rows> gradients = gradient.defined() ? std::optional(Rows(gradient)) : std::nullopt;
  std::vector<LossSums> losses(logits.size(0));
  for_each_row(Rows(logits), [&](int64_t row) {
    const std::optional<Row> out = gradients ? std::optional((*gradients)[row]) : std::nullopt;
    if (target[row] != how.ignored_target) {
      losses[row] = of_position(first + (row * logits.stride(0)), size, target[row], how, out);
    } else if (out) {
      for_each_span(size, [&](Span span) { store(zero(), *out, span); });
    }
  });
  LossSums total;
  for (const LossSums& loss : losses) total += loss;
  return total;
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(cross_entropy);
LossSums tuned::cross_entropy(const Tensor& logits, const Tensor& targets, const CrossEntropy& how,
                              const Tensor& gradient) {
  return REVDARTS_KERNEL(logits, cross_entropy)(logits, targets, how, gradient);
}

}  // namespace revdarts::kernels
#endif
