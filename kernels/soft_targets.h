#pragma once

#include "kernels/path.h"

namespace revdarts::kernels {

struct SoftTargets {
  double temperature = 1;
  int64_t ignored_target = -1;
  double gradient_scale = 1;
};

// Hinton et al. 2015: the sum over positions of T^2 * KL(softmax(teacher / T) || softmax(logits / T)). Both are
// [positions, vocabulary], of the full type. `teacher` is overwritten with the gradient of `logits`.
double soft_target_loss(const Path& path, const Tensor& logits, const Tensor& teacher, const Tensor& targets,
                        const SoftTargets& how);

namespace tuned {
double soft_target_loss(const Tensor& logits, const Tensor& teacher, const Tensor& targets, const SoftTargets& how);
}

}  // namespace revdarts::kernels
