#include "training/schedule.h"

#include <algorithm>
#include <cmath>

namespace revdarts {

int64_t total_steps(const TrainingSettings& settings, int64_t batches_per_epoch) {
  if (settings.has_steps()) return settings.steps();
  return std::max<int64_t>(1, std::llround(settings.epochs() * static_cast<double>(batches_per_epoch)));
}

int64_t validation_interval(const TrainingSettings& settings, int64_t batches_per_epoch) {
  return settings.validate_every() > 0 ? settings.validate_every() : std::clamp<int64_t>(batches_per_epoch, 50, 2000);
}

double in_steps(double steps_or_share, const TrainingSettings& settings) {
  return std::round(steps_or_share < 1 ? steps_or_share * static_cast<double>(settings.steps()) : steps_or_share);
}

double learning_rate(const TrainingSettings& settings, int64_t step) {
  const auto total = static_cast<double>(settings.steps());
  const auto number = static_cast<double>(step + 1);
  const double warmup = std::max(1.0, in_steps(settings.warmup(), settings));
  if (number <= warmup) return settings.rate() * number / warmup;
  if (settings.decay() == TrainingSettings::INVERSE_SQRT) return settings.rate() * std::sqrt(warmup / number);
  return settings.rate() * (total + 1 - number) / (total + 1 - warmup);
}

}  // namespace revdarts
