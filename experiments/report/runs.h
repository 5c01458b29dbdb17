#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace revdarts {

// What one command left, or is leaving: a folder, or a model file alone.
struct ReportedRun {
  std::filesystem::path path;
  std::vector<std::filesystem::path> stages;  // the folders of its trainings, in their order
  std::string recipe;                         // equal for runs that differ only in their seed
};

// A folder that is no run stands for those inside it, as a comparison's does. Throws for one that has none.
std::vector<ReportedRun> find_runs(const std::vector<std::string>& paths);

}  // namespace revdarts
