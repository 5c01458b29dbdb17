#pragma once

#include <mutex>
#include <vector>

#include "supernet/model.pb.h"
#include "supernet/parameters.h"

namespace revdarts {

// The weights p of one node's candidates. Every repeat of the node shares them.
//
//   flat:         p_o = softmax(alpha)_o
//   by families:  p_o = softmax(beta)_family(o) * softmax(alpha within that family)_o
//
// Near-identical candidates would split their vote in a flat softmax. Only live candidates take part; the others
// have weight 0.
class Mixture {
 public:
  using Live = std::vector<bool>;

  Mixture(ParameterSet& alphas, const ModelSpec::Node& node);

  int size() const { return static_cast<int>(live_.size()); }
  // In a flat mixture each candidate is a family of its own.
  int family(int candidate) const { return families_[candidate]; }
  const Parameter& alpha() const { return *alpha_; }
  const Live& live() const { return live_; }

  // Differentiable.
  Tensor log_weights() const;
  // Of the softmax that decides between families. Differentiable.
  Tensor log_sum_exp() const;
  std::vector<double> weights() const;

  // Passes dL/d(log p) on to alpha.
  void backward(const std::vector<double>& log_weight_gradients) const;

 private:
  // The nodes have to follow: see Model::keep.
  friend class Model;
  void set_live(Live live);
  Tensor family_logits() const;

  std::vector<int64_t> families_;
  const Parameter* alpha_;
  const Parameter* beta_ = nullptr;
  Live live_;
  // Added to logits: 0, or so low that the weight is 0.
  Tensor family_mask_;   // [families]
  Tensor member_mask_;   // [families, candidates]
  Tensor family_index_;  // [1, candidates]
  mutable std::mutex mutex_;
  mutable std::vector<double> weights_;
  mutable int64_t weights_version_ = -1;
};

}  // namespace revdarts
