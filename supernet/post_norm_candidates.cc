#include "supernet/post_norm_candidates.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include "kernels/arithmetic.h"
#include "kernels/stream.h"

namespace revdarts {

using kernels::Write;

PostNormCandidates::PostNormCandidates(const Scope& scope, const Candidates& candidates, const Mixture* mixture,
                                       const Norm* norm, int64_t width)
    : path_(scope.path()), mixture_(mixture), norm_(norm) {
  for (const auto [operation, index] : candidates) {
    terms_.push_back({index, operation->parts().takes_post_norm,
                      std::make_unique<MergedCandidates>(scope, Candidates{{operation, 0}}, nullptr, width)});
  }
}

Traced PostNormCandidates::forward(const Tensor& h, const Context& context, const kernels::Dropout& dropout,
                                   std::span<Cache> caches) const {
  const std::vector<double> weights = mixture_ != nullptr ? mixture_->weights() : std::vector{1.0};
  const Tensor x = h.to(path_.type).contiguous();
  const Tensor sum = at::zeros(h.sizes(), path_.full());
  std::vector<Traced> results;
  for (const Term& term : terms_) {
    const Traced result =
        term.operation->forward(x, context, caches.empty() ? caches : caches.subspan(term.candidate, 1));
    results.push_back(run(term, h, result, dropout.fold(term.candidate)));
    kernels::write_scaled(path_, sum, results.back().value, weights[term.candidate], Write::kAdd);
  }
  return {sum, [this, weights, results](const Tensor& gradient) {
            if (mixture_ != nullptr && mixture_->alpha().trainable()) pass_to_alpha(gradient, results, weights);
            Tensor dh = at::zeros(gradient.sizes(), path_.full());
            const Tensor share = at::empty_like(dh);
            for (size_t i = 0; i < terms_.size(); ++i) {
              kernels::write_scaled(path_, share, gradient, weights[terms_[i].candidate], Write::kReplace);
              kernels::write_scaled(path_, dh, results[i].backward(share), 1, Write::kAdd);
            }
            return dh;
          }};
}

// dL/d(log p_o) = p_o <gradient, the term's result>
void PostNormCandidates::pass_to_alpha(const Tensor& gradient, const std::vector<Traced>& results,
                                       const std::vector<double>& weights) const {
  std::vector<kernels::Factors> factors;
  factors.reserve(results.size());
  for (const Traced& result : results) factors.push_back({gradient, result.value});
  const std::vector<double> dots = kernels::dots(path_, factors);
  std::vector<double> gradients(weights.size());
  for (size_t i = 0; i < terms_.size(); ++i) gradients[terms_[i].candidate] = weights[terms_[i].candidate] * dots[i];
  mixture_->backward(gradients);
}

// One term of the sum, as a function of H, given its operation's result.
Traced PostNormCandidates::run(const Term& term, const Tensor& h, const Traced& result,
                               const kernels::Dropout& dropout) const {
  if (!term.wrapped) {
    return {result.value, [this, backward = result.backward](const Tensor& dy) { return backward(dy.to(path_.type)); }};
  }
  const Traced normed = normalize(kernels::update_stream(path_, h, result.value, {dropout}));
  return {normed.value,
          [this, dropout, through_norm = normed.backward, through_operation = result.backward](const Tensor& dy) {
            const Tensor dsum = through_norm(dy);
            return through_operation(kernels::apply_dropout(path_, dsum, dropout, path_.compute())).add_(dsum);
          }};
}

Traced PostNormCandidates::normalize(const Tensor& x) const {
  const Tensor gain = norm_ != nullptr ? norm_->gain().value : at::ones({x.size(-1)}, x.options());
  const Tensor y = at::empty_like(x);
  kernels::tuned::pooled_norm({{x}}, gain, norm_ != nullptr ? norm_->bias().value : at::zeros_like(gain), y);
  return {y, [this, x, gain](const Tensor& dy) {
            Tensor dx = at::zeros_like(x);
            norm_ != nullptr ? norm_->backward({{x}}, dy, {dx})
                             : kernels::tuned::pooled_norm_backward({{x}}, gain, dy, {{dx}});
            return dx;
          }};
}

}  // namespace revdarts
