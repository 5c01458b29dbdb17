#pragma once

#include <string>
#include <vector>

#include "supernet/parameters.h"

namespace revdarts {

// The weights p = softmax(alpha) of one node's candidates. Every repeat of the node shares them.
class Mixture {
 public:
  Mixture(ParameterSet& alphas, const std::string& name, int64_t candidates)
      : alpha_(&alphas.declare(name, {candidates}, {.noise = Start::kNormal, .spread = 1e-3})) {}

  const Parameter& alpha() const { return *alpha_; }

  // Differentiable.
  Tensor log_weights() const { return alpha_->leaf.log_softmax(0); }
  std::vector<double> weights() const;

  // Passes dL/d(log p) on to alpha.
  void backward(const std::vector<double>& log_weight_gradients) const;

 private:
  const Parameter* alpha_;
};

}  // namespace revdarts
