#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "supernet/model.h"
#include "training/adam.h"
#include "training/exit_terms.h"

namespace revdarts {

struct StepReport {
  double loss_sum = 0;  // smoothed
  int64_t tokens = 0;
  double rate = 0;
  double gradient_norm = 0;
};

// From now on backward passes compute gradients for these sets of the model alone.
void train_only(Model& model, std::initializer_list<const ParameterSet*> sets);

class Distillation;

// Updates a model's weights, and a distillation's projections. No gradient is computed for the model's alpha.
class Learner {
 public:
  // `latent` is as for Adam.
  Learner(Model& model, const TrainingSettings& settings, Distillation* distillation = nullptr, Tensor latent = {});

  StepReport update(const Batch& batch, double rate, RandomKey key, const Plan& plan = {},
                    const std::vector<ExitPass>& exits = {});

  const Adam& optimizer() const { return adam_; }
  const Distillation* distillation() const { return distillation_; }

  void save(Hdf5Writer& checkpoint) const;
  void restore(const Hdf5Reader& checkpoint);

 private:
  Model* model_;
  TrainingSettings settings_;
  Distillation* distillation_;
  Adam adam_;
  std::optional<Adam> projections_adam_;
};

}  // namespace revdarts
