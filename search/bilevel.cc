#include "search/bilevel.h"

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>

#include <cmath>

#include "search/second_order.h"
#include "training/loss.h"
#include "training/schedule.h"

namespace revdarts {

BilevelOptimizer::BilevelOptimizer(Model& model, const SearchSettings& settings, RandomKey key,
                                   Distillation* distillation)
    : model_(&model),
      settings_(settings),
      key_(key),
      weights_(model, settings.training(), distillation),
      alpha_(model.path(), model.alphas(), {.weight_decay = settings.alpha_decay()}) {}

StepReport BilevelOptimizer::step(int64_t step, const Batch& weight_batch, const Batch& alpha_batch,
                                  const Penalty& penalty) {
  const TrainingSettings& training = settings_.training();
  const RandomKey key = key_.fold(step);
  const StepReport report = weights_.update(weight_batch, learning_rate(training, step), key.fold("weights"));
  if (!alpha_learns(step)) return report;

  if (settings_.order() == 2) {
    add_second_order_gradient(*model_, {&weight_batch, key.fold("unrolled")}, {&alpha_batch, key.fold("alpha")},
                              training, {.rate = report.rate}, weights_.distillation());
  } else {
    train_only(*model_, {&model_->alphas()});
    accumulate_gradients(*model_, alpha_batch, training, key.fold("alpha"), {weights_.distillation()});
  }
  add_regularizers(step, penalty);
  alpha_.step(settings_.alpha_rate());
  return report;
}

// Candidates without weights would win against untrained ones. Once alpha has started, extending the run does not
// stop it again.
bool BilevelOptimizer::alpha_learns(int64_t step) const {
  const double first = std::floor(settings_.weights_only() * static_cast<double>(settings_.training().steps()));
  return static_cast<double>(step) >= first || alpha_.steps() > 0;
}

void BilevelOptimizer::add_regularizers(int64_t step, const Penalty& penalty) const {
  const at::AutoGradMode recording(true);
  if (penalty) penalty().backward();
  if (settings_.beta() == 0) return;
  const double lambda =
      settings_.beta() * static_cast<double>(step + 1) / static_cast<double>(settings_.training().steps());
  for (const auto& [name, mixture] : model_->mixtures()) {
    (mixture.log_sum_exp() * (lambda / static_cast<double>(model_->mixtures().size()))).backward();
  }
}

void BilevelOptimizer::save(Hdf5Writer& file) const {
  weights_.save(file);
  alpha_.save(file, "training/alpha");
}

void BilevelOptimizer::restore(const Hdf5Reader& file) {
  weights_.restore(file);
  alpha_.load(file, "training/alpha");
}

}  // namespace revdarts
