#pragma once

#include <cstdint>
#include <functional>

#include "search/settings.pb.h"
#include "training/learner.h"

namespace revdarts {

// DARTS (Liu et al. 2019). It alternates, on disjoint pairs,
//
//   w     <- Adam(w,     grad_w     L_weights(w, alpha))
//   alpha <- Adam(alpha, grad_alpha [L_alpha(w, alpha) + lambda * mean over nodes of logsumexp(alpha) + penalty])
//
// The term with lambda, which rises from 0, is Beta-DARTS's (Ye et al. 2022). For the second order see second_order.h.
class BilevelOptimizer {
 public:
  // A differentiable function of alpha.
  using Penalty = std::function<Tensor()>;

  // `settings.training` must give the length in steps.
  BilevelOptimizer(Model& model, const SearchSettings& settings, RandomKey key, Distillation* distillation = nullptr);

  // Steps count from 0. The report is the weights'.
  StepReport step(int64_t step, const Batch& weight_batch, const Batch& alpha_batch, const Penalty& penalty = {});

  void save(Hdf5Writer& file) const;
  void restore(const Hdf5Reader& file);

 private:
  bool alpha_learns(int64_t step) const;
  void add_regularizers(int64_t step, const Penalty& penalty) const;

  Model* model_;
  SearchSettings settings_;
  RandomKey key_;
  Learner weights_;
  Adam alpha_;
};

}  // namespace revdarts
