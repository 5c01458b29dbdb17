#include "search/bilevel.h"

#include <cmath>

#include "training/schedule.h"

namespace revdarts {

BilevelOptimizer::BilevelOptimizer(Model& model, const SearchSettings& settings, RandomKey key)
    : settings_(settings),
      key_(key),
      weights_(model, model.weights(), settings.training(), {.clip_norm = settings.training().clip_norm()}),
      alpha_(model, model.alphas(), settings.training(), {.weight_decay = settings.alpha_decay()}) {}

StepReport BilevelOptimizer::step(int64_t step, const Batch& weight_batch, const Batch& alpha_batch) {
  const RandomKey key = key_.fold(step);
  const StepReport report =
      weights_.update(weight_batch, learning_rate(settings_.training(), step), key.fold("weights"));
  if (alpha_learns(step)) alpha_.update(alpha_batch, settings_.alpha_rate(), key.fold("alpha"));
  return report;
}

// Candidates without weights would win against untrained ones. Once alpha has started, extending the run does not
// stop it again.
bool BilevelOptimizer::alpha_learns(int64_t step) const {
  const double first = std::floor(settings_.weights_only() * static_cast<double>(settings_.training().steps()));
  return static_cast<double>(step) >= first || alpha_.optimizer().steps() > 0;
}

void BilevelOptimizer::save(Hdf5Writer& file) const {
  weights_.optimizer().save(file, "training/weights");
  alpha_.optimizer().save(file, "training/alpha");
}

void BilevelOptimizer::restore(const Hdf5Reader& file) {
  weights_.optimizer().load(file, "training/weights");
  alpha_.optimizer().load(file, "training/alpha");
}

}  // namespace revdarts
