#include "training/learner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "training/loss.h"

namespace revdarts {

void train_only(Model& model, std::initializer_list<const ParameterSet*> sets) {
  for (ParameterSet* set : {&model.weights(), &model.alphas()}) set->set_trainable(std::ranges::count(sets, set) > 0);
}

Learner::Learner(Model& model, ParameterSet& trained, TrainingSettings settings, Adam::Options options)
    : model_(&model), trained_(&trained), settings_(std::move(settings)), adam_(model.path(), trained, options) {}

StepReport Learner::update(const Batch& batch, double rate, RandomKey key) {
  train_only(*model_, {trained_});
  const double loss = accumulate_gradients(*model_, batch, settings_, key).smoothed;
  if (!std::isfinite(loss)) throw reversible::Divergence("the loss is not finite");
  return {loss, batch.target_tokens, rate, adam_.step(rate)};
}

}  // namespace revdarts
