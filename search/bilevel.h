#pragma once

#include <cstdint>

#include "search/settings.pb.h"
#include "training/learner.h"

namespace revdarts {

// First-order DARTS (Liu et al. 2019). It alternates, on disjoint pairs,
//
//   w     <- Adam(w,     grad_w     L_weights(w, alpha))
//   alpha <- Adam(alpha, grad_alpha L_alpha(w, alpha))
class BilevelOptimizer {
 public:
  // `settings.training` must give the length in steps.
  BilevelOptimizer(Model& model, const SearchSettings& settings, RandomKey key);

  // Steps count from 0. The report is the weights'.
  StepReport step(int64_t step, const Batch& weight_batch, const Batch& alpha_batch);

  void save(Hdf5Writer& file) const;
  void restore(const Hdf5Reader& file);

 private:
  bool alpha_learns(int64_t step) const;

  SearchSettings settings_;
  RandomKey key_;
  Learner weights_;
  Learner alpha_;
};

}  // namespace revdarts
