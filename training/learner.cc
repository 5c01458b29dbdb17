#include "training/learner.h"

#include <algorithm>
#include <cmath>

#include "training/loss.h"

namespace revdarts {

void train_only(Model& model, std::initializer_list<const ParameterSet*> sets) {
  for (ParameterSet* set : {&model.weights(), &model.alphas()}) set->set_trainable(std::ranges::count(sets, set) > 0);
}

Learner::Learner(Model& model, const TrainingSettings& settings)
    : model_(&model),
      settings_(settings),
      adam_(model.path(), model.weights(), {.clip_norm = settings.clip_norm(), .shrinkage = settings.weight_decay()}) {}

StepReport Learner::update(const Batch& batch, double rate, RandomKey key) {
  train_only(*model_, {&model_->weights()});
  const double loss = accumulate_gradients(*model_, batch, settings_, key).smoothed;
  if (!std::isfinite(loss)) throw reversible::Divergence("the loss is not finite");
  return {loss, batch.target_tokens, rate, adam_.step(rate)};
}

}  // namespace revdarts
