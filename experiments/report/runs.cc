#include "experiments/report/runs.h"

#include <algorithm>
#include <regex>
#include <set>

#include "experiments/config.pb.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/line_reader.h"
#include "support/text_format.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> stages_in(const fs::path& run) {
  std::vector<fs::path> stages = {run / "search", run / "student", run / "retrain", run};
  std::erase_if(stages, [](const fs::path& stage) { return !fs::exists(stage / "checkpoint.h5"); });
  return stages;
}

std::string recipe_of(const fs::path& run) {
  const fs::path record = run / "config.txtpb";
  if (!fs::exists(record)) {
    // In a comparison the genotype and its width may change with the seed.
    const fs::path whole = fs::weakly_canonical(run);
    return std::regex_match(whole.filename().string(), std::regex("seed-[0-9]+")) ? whole.parent_path() : whole;
  }
  auto config = parse_text<Config>(read_text(record), record.string());
  config.clear_seed();
  config.mutable_compute()->clear_threads();
  return to_text(config);
}

void collect(const fs::path& path, std::vector<ReportedRun>& runs) {
  std::vector<fs::path> stages = stages_in(path);
  if (!stages.empty() || !fs::is_directory(path) || fs::exists(path / "model.h5")) {
    runs.push_back({path, std::move(stages), Checksum().add(recipe_of(path)).hex()});
    return;
  }
  for (const auto& entry : std::set<fs::directory_entry>(fs::directory_iterator(path), {})) {
    if (entry.is_directory() && !entry.is_symlink()) collect(entry.path(), runs);
  }
}

}  // namespace

std::vector<ReportedRun> find_runs(const std::vector<std::string>& paths) {
  std::vector<ReportedRun> runs;
  for (const std::string& path : paths) {
    const size_t before = runs.size();
    collect(path, runs);
    if (runs.size() == before) {
      throw Error(
          "{} holds no run that has begun to train. Name the --out of a run, search, retrain, compress or compare",
          path);
    }
  }
  std::set<fs::path> seen;
  std::erase_if(runs, [&](const ReportedRun& run) { return !seen.insert(fs::weakly_canonical(run.path)).second; });
  return runs;
}

}  // namespace revdarts
