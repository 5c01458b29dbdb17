#include "training/learner.h"

#include <algorithm>
#include <cmath>

#include "training/distillation.h"
#include "training/loss.h"

namespace revdarts {
namespace {

constexpr const char* kOptimizer = "training/weights";
constexpr const char* kProjections = "training/projections/values";
constexpr const char* kProjectionsOptimizer = "training/projections";

}  // namespace

void train_only(Model& model, std::initializer_list<const ParameterSet*> sets) {
  for (ParameterSet* set : {&model.weights(), &model.alphas()}) set->set_trainable(std::ranges::count(sets, set) > 0);
}

Learner::Learner(Model& model, const TrainingSettings& settings, Distillation* distillation, Tensor latent)
    : model_(&model),
      settings_(settings),
      distillation_(distillation),
      adam_(model.path(), model.weights(),
            {.clip_norm = settings.clip_norm(), .shrinkage = settings.weight_decay(), .latent = std::move(latent)}) {
  if (distillation == nullptr || distillation->projections().count() == 0) return;
  projections_adam_.emplace(model.path(), distillation->projections(), Adam::Options());
}

StepReport Learner::update(const Batch& batch, double rate, RandomKey key, const Plan& plan,
                           const std::vector<ExitPass>& exits) {
  train_only(*model_, {&model_->weights()});
  if (projections_adam_) distillation_->projections().set_trainable(true);
  const double loss = accumulate_gradients(*model_, batch, settings_, key, {distillation_, plan, exits}).smoothed;
  if (!std::isfinite(loss)) throw reversible::Divergence("the loss is not finite");
  const double norm = adam_.step(rate);
  if (projections_adam_) {
    projections_adam_->step(rate);
    distillation_->projections().set_trainable(false);
  }
  return {loss, batch.target_tokens, rate, norm};
}

void Learner::save(Hdf5Writer& checkpoint) const {
  adam_.save(checkpoint, kOptimizer);
  if (!projections_adam_) return;
  projections_adam_->save(checkpoint, kProjectionsOptimizer);
  distillation_->projections().save(checkpoint, kProjections, distillation_->projections().values());
}

void Learner::restore(const Hdf5Reader& checkpoint) {
  adam_.load(checkpoint, kOptimizer);
  if (!projections_adam_) return;
  projections_adam_->load(checkpoint, kProjectionsOptimizer);
  distillation_->projections().load(checkpoint, kProjections, distillation_->projections().values());
}

}  // namespace revdarts
