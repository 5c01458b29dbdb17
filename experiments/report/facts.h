#pragma once

#include <optional>
#include <string>

#include "data/corpus.h"
#include "experiments/config.pb.h"
#include "experiments/report/runs.h"
#include "training/metrics.h"

namespace revdarts {

// How a report scores its models.
struct ReportScoring {
  Config config;
  std::string split;
  std::optional<Corpus> corpus;  // without it a run's own, if it has one
};

// All that page/report.js shows of a run.
Json facts_of(const ReportedRun& run, const ReportScoring& scoring);

}  // namespace revdarts
