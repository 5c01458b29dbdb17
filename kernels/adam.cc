#include "kernels/adam.h"

namespace revdarts::kernels {

void adam_update(const Path& path, const AdamTensors& tensors, const AdamStep& step) {
  const auto& [values, gradients, mean, variance] = tensors;
  if (path.tuned) {
    tuned::adam_update(tensors, step);
    // Packed copies of the weights go by this counter, which LibTorch's own operators advance.
    values.unsafeGetTensorImpl()->bump_version();
    return;
  }
  gradients.mul_(step.gradient_scale).add_(values, step.weight_decay);
  mean.lerp_(gradients, 1 - step.beta1);
  variance.mul_(step.beta2).addcmul_(gradients, gradients, 1 - step.beta2);
  const Tensor& denominator = gradients.copy_(variance).mul_(step.variance_correction()).sqrt_().add_(step.epsilon);
  values.mul_(step.kept_share()).addcdiv_(mean, denominator, -step.step_size());
  gradients.zero_();
}

}  // namespace revdarts::kernels
