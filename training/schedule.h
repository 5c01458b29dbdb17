#pragma once

#include <cstdint>

#include "training/settings.pb.h"

namespace revdarts {

// The length of the training in steps, whether it was given so or in epochs.
int64_t total_steps(const TrainingSettings& settings, int64_t batches_per_epoch);

int64_t validation_interval(const TrainingSettings& settings, int64_t batches_per_epoch);

// A number of steps that is given as such or, below 1, as a share of all.
double in_steps(double steps_or_share, const TrainingSettings& settings);

// `step` counts from 0, and `settings` must give the length in steps. The rate is never zero.
double learning_rate(const TrainingSettings& settings, int64_t step);

}  // namespace revdarts
