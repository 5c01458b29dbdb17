#pragma once

#include <functional>
#include <vector>

#include "inference/scores.h"
#include "support/random.h"

namespace revdarts {

// One system: for each of its training runs, the counts of each line.
using RunCounts = std::vector<std::vector<ScoreCounts>>;
using Metric = std::function<double(const ScoreCounts&)>;

// The two-sided p-value of the difference between two systems' mean scores on the same lines. Each sample draws lines,
// the same for both systems, and each system's runs, so it covers the luck of the seeds as well as that of the test set
// (Koehn 2004; Sellam et al. 2022).
double paired_bootstrap(const RunCounts& first, const RunCounts& second, const Metric& metric, int samples,
                        RandomKey key);

}  // namespace revdarts
