#pragma once

#include <cstdint>
#include <initializer_list>

#include "supernet/model.h"
#include "training/adam.h"
#include "training/settings.pb.h"

namespace revdarts {

struct StepReport {
  double loss_sum = 0;  // smoothed
  int64_t tokens = 0;
  double rate = 0;
  double gradient_norm = 0;
};

// From now on backward passes compute gradients for these sets of the model alone.
void train_only(Model& model, std::initializer_list<const ParameterSet*> sets);

// Updates a model's weights. No gradient is computed for its alpha.
class Learner {
 public:
  Learner(Model& model, const TrainingSettings& settings);

  StepReport update(const Batch& batch, double rate, RandomKey key);

  Adam& optimizer() { return adam_; }
  const Adam& optimizer() const { return adam_; }

 private:
  Model* model_;
  TrainingSettings settings_;
  Adam adam_;
};

}  // namespace revdarts
