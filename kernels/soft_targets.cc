#include "kernels/soft_targets.h"

#include <ATen/TensorOperators.h>

namespace revdarts::kernels {

double soft_target_loss(const Path& path, const Tensor& logits, const Tensor& teacher, const Tensor& targets,
                        const SoftTargets& how) {
  if (path.tuned && path.device.is_cpu()) return tuned::soft_target_loss(logits, teacher, targets, how);
  const Tensor real = (targets != how.ignored_target).unsqueeze(1);
  const Tensor log_p = (teacher / how.temperature).log_softmax(1);
  const Tensor log_q = (logits / how.temperature).log_softmax(1);
  const Tensor p = log_p.exp();
  teacher.copy_((log_q.exp() - p) * real * (how.temperature * how.gradient_scale));
  return (p * (log_p - log_q) * real).sum().item<double>() * how.temperature * how.temperature;
}

}  // namespace revdarts::kernels
