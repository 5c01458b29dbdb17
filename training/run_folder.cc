#include "training/run_folder.h"

#include <fmt/ranges.h>

#include <memory>
#include <utility>

#include "supernet/model_file.h"
#include "support/error.h"
#include "support/line_reader.h"
#include "support/settings.h"
#include "support/text_format.h"
#include "training/ranks.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

int64_t step_of(const fs::path& file) { return ModelCard::load({file, kModelFormat}).description.step(); }

void refuse_changes(const fs::path& record, const google::protobuf::Message& config) {
  const std::unique_ptr<google::protobuf::Message> before(config.New());
  parse_text(read_text(record), record.string(), *before);
  if (const auto changes = forbidden_changes(*before, config); !changes.empty()) {
    throw UsageError("{} holds a run with other settings. Choose another --out, or change these back:\n  {}",
                     record.parent_path().string(), fmt::join(changes, "\n  "));
  }
}

}  // namespace

RunFolder::RunFolder(fs::path path, const google::protobuf::Message& config) : path_(std::move(path)) {
  ranks::on_first([&] { claim(config); });
  if (ranks::is_first()) return;
  if (!fs::exists(path_ / "config.txtpb")) {
    throw Error("all ranks need the same --out, on a file system that they share, but {} is not there", path_.string());
  }
  refuse_changes(path_ / "config.txtpb", config);
}

void RunFolder::claim(const google::protobuf::Message& config) {
  lock_.emplace(path_ / ".lock", path_);
  const fs::path record = path_ / "config.txtpb";
  const std::string text = to_text(config);
  if (fs::exists(record)) {
    refuse_changes(record, config);
    if (read_text(record) == text) return;
  } else {
    for (const char* name : {"checkpoint.h5", "model.h5", "best.h5", "averaged.h5", "distilled.h5", "genotype.txtpb",
                             "metrics.jsonl", "report.html"}) {
      if (!fs::exists(path_ / name)) continue;
      throw UsageError("{} is not a run's folder, but has a {} that would be overwritten. Choose another --out",
                       path_.string(), name);
    }
  }
  write_text(record, text);
}

fs::path find_model(const fs::path& path) {
  if (!fs::is_directory(path)) return path;
  fs::path model = path / "model.h5";
  fs::path checkpoint = path / "checkpoint.h5";
  if (fs::exists(model) && (!fs::exists(checkpoint) || step_of(model) >= step_of(checkpoint))) return model;
  if (fs::exists(checkpoint)) return checkpoint;
  for (const char* stage : {"student", "retrain", "search"}) {
    if (fs::exists(path / stage / "checkpoint.h5")) return find_model(path / stage);
  }
  throw Error("{} holds no model.h5 or checkpoint.h5. Name the --out of a search, retrain, compress or run",
              path.string());
}

}  // namespace revdarts
