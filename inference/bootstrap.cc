#include "inference/bootstrap.h"

#include <cmath>

namespace revdarts {
namespace {

double mean_score(const RunCounts& runs, const Metric& metric) {
  double sum = 0;
  for (const auto& lines : runs) sum += metric(total(lines));
  return sum / static_cast<double>(runs.size());
}

double resampled_score(const RunCounts& runs, const Metric& metric, RandomKey of_lines, RandomKey of_runs) {
  double sum = 0;
  for (int64_t i = 0; i < std::ssize(runs); ++i) {
    const auto& lines = runs[of_runs.fold(i).below(std::ssize(runs))];
    ScoreCounts counts;
    for (int64_t k = 0; k < std::ssize(lines); ++k) counts += lines[of_lines.fold(k).below(std::ssize(lines))];
    sum += metric(counts);
  }
  return sum / static_cast<double>(runs.size());
}

}  // namespace

double paired_bootstrap(const RunCounts& first, const RunCounts& second, const Metric& metric, int samples,
                        RandomKey key) {
  // A metric that counts lines ties often, and rounding must not decide those.
  constexpr double kTie = 1e-9;
  const double observed = mean_score(second, metric) - mean_score(first, metric);
  int as_far = 0;
  for (int sample = 0; sample < samples; ++sample) {
    const RandomKey own = key.fold(sample);
    const double difference = resampled_score(second, metric, own.fold("lines"), own.fold("second")) -
                              resampled_score(first, metric, own.fold("lines"), own.fold("first"));
    if (std::abs(difference - observed) + kTie >= std::abs(observed)) ++as_far;
  }
  return (as_far + 1.0) / (samples + 1.0);
}

}  // namespace revdarts
