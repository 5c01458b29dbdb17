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

double learning_rate(const TrainingSettings& settings, int64_t step) {
  const auto total = static_cast<double>(settings.steps());
  const auto number = static_cast<double>(step + 1);
  const double warmup =
      std::max(1.0, std::round(settings.warmup() < 1 ? settings.warmup() * total : settings.warmup()));
  if (number <= warmup) return settings.rate() * number / warmup;
  if (settings.decay() == TrainingSettings::INVERSE_SQRT) return settings.rate() * std::sqrt(warmup / number);
  return settings.rate() * (total + 1 - number) / (total + 1 - warmup);
}

}  // namespace revdarts
