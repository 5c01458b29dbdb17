#pragma once

#include <memory>
#include <span>
#include <vector>

#include "supernet/merged_candidates.h"
#include "supernet/norm.h"

namespace revdarts {

// sum_o p_o * LayerNorm(H + dropout(o(H))) on the tuned path. The norms keep the candidates apart, so each has its own
// matrix products.
class PostNormCandidates {
 public:
  // `mixture` is null for a single candidate, and `norm` is null for norms without gain and bias.
  PostNormCandidates(const Scope& scope, const Candidates& candidates, const Mixture* mixture, const Norm* norm,
                     int64_t width);

  // H, the result and their gradients have the full type. `caches` is as for MergedCandidates.
  Traced forward(const Tensor& h, const Context& context, const kernels::Dropout& dropout,
                 std::span<Cache> caches) const;

 private:
  struct Term {
    size_t candidate;
    bool wrapped;
    std::unique_ptr<MergedCandidates> operation;
  };

  void pass_to_alpha(const Tensor& gradient, const std::vector<Traced>& results,
                     const std::vector<double>& weights) const;
  Traced normalize(const Tensor& x) const;
  Traced run(const Term& term, const Tensor& h, const Traced& result, const kernels::Dropout& dropout) const;

  kernels::Path path_;
  const Mixture* mixture_;
  const Norm* norm_;
  std::vector<Term> terms_;
};

}  // namespace revdarts
