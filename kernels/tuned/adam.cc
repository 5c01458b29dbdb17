#include "kernels/adam.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/adam.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

void adam_update(const AdamTensors& tensors, const AdamStep& step) {
  const auto constant = [](double value) { return splat(static_cast<float>(value)); };
  const auto update = [&](Chunk chunk) {
    const auto from_begin = [&](const Tensor& tensor) { return Row(tensor.data_ptr<float>() + chunk.begin); };
    const Row values = from_begin(tensors.values);
    const Row gradients = from_begin(tensors.gradients);
    const Row means = from_begin(tensors.mean);
    const Row variances = from_begin(tensors.variance);
    const Vector clip = constant(step.gradient_scale);
    const Vector decay = constant(step.weight_decay);
    const Vector mean_rate = constant(1 - step.beta1);
    const Vector variance_rate = constant(1 - step.beta2);
    const Vector correction = constant(step.variance_correction());
    const Vector epsilon = constant(step.epsilon);
    const Vector size = constant(step.step_size());
    const Vector kept = constant(step.kept_share());
    for_each_span(chunk.end - chunk.begin, [&](Span span) {
      const auto towards = [&](Row average, Vector x, Vector rate) {
        const Vector old = load(average, span);
        const Vector moved = hn::MulAdd(hn::Sub(x, old), rate, old);
        // The averages of a weight that gets no gradient decay into denormals, which are slow.
        store(hn::IfThenZeroElse(hn::Lt(hn::Abs(moved), splat(1e-35F)), moved), average, span);
        return moved;
      };
      const Vector value = load(values, span);
      const Vector gradient = hn::MulAdd(value, decay, hn::Mul(load(gradients, span), clip));
      const Vector mean = towards(means, gradient, mean_rate);
      const Vector variance = towards(variances, hn::Mul(gradient, gradient), variance_rate);
      const Vector denominator = hn::Add(hn::Sqrt(hn::Mul(variance, correction)), epsilon);
      store(hn::NegMulAdd(size, hn::Div(mean, denominator), hn::Mul(value, kept)), values, span);
      store(zero(), gradients, span);
    });
  };
  constexpr int64_t kChunkSize = 65536;
  for_each_chunk(tensors.values.numel(), kChunkSize, update);
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(adam_update);
void tuned::adam_update(const AdamTensors& tensors, const AdamStep& step) {
  REVDARTS_KERNEL(tensors.values, adam_update)(tensors, step);
}

}  // namespace revdarts::kernels
#endif
