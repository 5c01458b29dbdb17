#include "supernet/mixture.h"

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace revdarts {
namespace {

constexpr Start kNearlyEven{.noise = Start::kNormal, .spread = 1e-3};
// Finite, so that no gradient becomes NaN.
constexpr double kMasked = -1e9;

}  // namespace

Mixture::Mixture(ParameterSet& alphas, const ModelSpec::Node& node)
    : families_(node.family().begin(), node.family().end()),
      alpha_(&alphas.declare(node.mixture(), {node.op_size()}, kNearlyEven)),
      live_(node.op_size(), true) {
  if (families_.empty()) {
    families_.resize(node.op_size());
    std::iota(families_.begin(), families_.end(), 0);
  } else {
    beta_ = &alphas.declare(node.mixture() + ".families", {std::ranges::max(families_) + 1}, kNearlyEven);
  }
}

void Mixture::set_live(Live live) {
  live_ = std::move(live);
  weights_version_ = -1;
  const int64_t families = std::ranges::max(families_) + 1;
  std::vector<double> members(families * size(), kMasked);
  for (int i = 0; i < size(); ++i) {
    if (live_[i]) members[(families_[i] * size()) + i] = 0;
  }
  member_mask_ = at::tensor(members, alpha_->value.options()).view({families, size()});
  family_mask_ = member_mask_.amax(1);
  family_index_ = at::tensor(families_, alpha_->value.options().dtype(at::kLong)).unsqueeze(0);
}

Tensor Mixture::family_logits() const { return (beta_ != nullptr ? beta_ : alpha_)->leaf + family_mask_; }

Tensor Mixture::log_weights() const {
  Tensor of_families = family_logits().log_softmax(0);
  if (beta_ == nullptr) return of_families;
  const Tensor within = (alpha_->leaf + member_mask_).log_softmax(1);
  return (of_families.unsqueeze(1) + within).gather(0, family_index_).squeeze(0);
}

Tensor Mixture::log_sum_exp() const { return family_logits().logsumexp(0); }

std::vector<double> Mixture::weights() const {
  const std::scoped_lock lock(mutex_);
  // All of alpha is one tensor, with one count of changes.
  if (const int64_t version = alpha_->value._version(); std::exchange(weights_version_, version) != version) {
    const at::NoGradGuard no_graph;
    const Tensor weights = log_weights().to(at::kDouble).exp();
    weights_.assign(weights.const_data_ptr<double>(), weights.const_data_ptr<double>() + weights.numel());
  }
  return weights_;
}

void Mixture::backward(const std::vector<double>& log_weight_gradients) const {
  const at::AutoGradMode recording(true);
  log_weights().backward(at::tensor(log_weight_gradients, alpha_->value.options()));
}

}  // namespace revdarts
