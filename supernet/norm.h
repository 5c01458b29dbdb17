#pragma once

#include <vector>

#include "kernels/norm.h"
#include "supernet/parameters.h"

namespace revdarts {

// LayerNorm with a learned gain and bias.
class Norm {
 public:
  Norm(const Scope& scope, int64_t width)
      : path_(scope.path()),
        gain_(scope.declare("gain", {width}, {.centre = 1})),
        bias_(scope.declare("bias", {width}, {})) {}

  const Parameter& gain() const { return *gain_; }
  const Parameter& bias() const { return *bias_; }

  // Plain and differentiable.
  Tensor operator()(const Tensor& x) const { return kernels::plain::norm(x, gain_->leaf, bias_->leaf); }

  Tensor forward(const kernels::Pool& pool) const {
    return kernels::pooled_norm(path_, pool, gain_->value, bias_->value);
  }

  void backward(const kernels::Pool& pool, const Tensor& dy, const std::vector<Tensor>& split_sums) const {
    kernels::pooled_norm_backward(path_, pool, gain_->value, dy, {split_sums, gain_->gradient(), bias_->gradient()});
  }

 private:
  kernels::Path path_;
  const Parameter* gain_;
  const Parameter* bias_;
};

}  // namespace revdarts
