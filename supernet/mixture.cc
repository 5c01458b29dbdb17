#include "supernet/mixture.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/tensor.h>

namespace revdarts {

std::vector<double> Mixture::weights() const {
  const at::NoGradGuard no_graph;
  const Tensor weights = log_weights().to(at::kCPU, at::kDouble).exp();
  const std::span values(weights.const_data_ptr<double>(), weights.numel());
  return {values.begin(), values.end()};
}

void Mixture::backward(const std::vector<double>& log_weight_gradients) const {
  const at::AutoGradMode recording(true);
  log_weights().backward(at::tensor(log_weight_gradients, alpha_->value.options()));
}

}  // namespace revdarts
