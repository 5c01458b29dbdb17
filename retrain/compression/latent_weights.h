#pragma once

#include <cstdint>
#include <vector>

#include "retrain/settings.pb.h"
#include "supernet/parameters.h"

namespace revdarts {

// Sets the `count` least important weights of a matrix to zero.
void prune_matrix(const Tensor& matrix, const Tensor& importance, int64_t count);

// Trains a model whose matrices are quantised or pruned. The optimiser updates these weights, in full precision, and
// the model runs their rounded form: a straight-through gradient. In a pruned matrix a zero stays zero, and the zeros
// rise to its sparsity over the first half of the steps, as s * (1 - (1 - t)^3) (Zhu and Gupta 2017).
class LatentWeights {
 public:
  // Starts from the model's weights, and rounds those.
  LatentWeights(const ParameterSet& weights, int64_t total_steps, PruningSettings::Importance by);

  // The model's own, if it has no such matrices.
  const Tensor& values() const { return values_; }
  // Whether every matrix has reached its sparsity.
  bool are_pruned() const;

  // Call it after each update. `variance` is the running mean of the squared gradients.
  void settle(int64_t steps_done, const Tensor& variance);

  void save(Hdf5Writer& checkpoint) const;
  void restore(const Hdf5Reader& checkpoint);

 private:
  bool are_needed() const { return !values_.is_same(weights_->values()); }
  void prune(double progress, const Tensor& variance) const;
  void note_zeros();

  const ParameterSet* weights_;
  int64_t ramp_steps_;
  PruningSettings::Importance by_;
  Tensor values_;
  Tensor zeros_;
};

// Gives the parameters these values, each matrix rounded to its bits.
void assign_rounded(const ParameterSet& weights, const Tensor& values);

}  // namespace revdarts
