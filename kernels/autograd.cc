#include "kernels/autograd.h"

#include <ATen/core/grad_mode.h>

namespace revdarts::kernels {

Recording::Recording(const Function& function, const std::vector<Tensor>& inputs) {
  const at::AutoGradMode recording(true);
  for (const Tensor& input : inputs) leaves_.push_back(input.defined() ? input.detach().requires_grad_() : input);
  output_ = function(leaves_);
}

void Recording::backward(const Tensor& gradient, const std::vector<Tensor>& sums) const {
  if (!output_.requires_grad()) return;
  output_.backward(gradient.to(output_.scalar_type()));
  for (size_t i = 0; i < leaves_.size(); ++i) {
    if (sums[i].defined() && leaves_[i].grad().defined()) sums[i].add_(leaves_[i].grad());
  }
}

}  // namespace revdarts::kernels
