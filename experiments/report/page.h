#pragma once

#include <filesystem>
#include <vector>

#include "experiments/report/facts.h"

namespace revdarts {

// One page of HTML that needs nothing beside it.
void write_report(const std::vector<ReportedRun>& runs, const ReportScoring& scoring,
                  const std::filesystem::path& file);

}  // namespace revdarts
