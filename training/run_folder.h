#pragma once

#include <google/protobuf/message.h>

#include <filesystem>
#include <optional>

#include "support/atomic_file.h"

namespace revdarts {

// The folder of one run, held by this process and its fellow ranks alone. Its config.txtpb says which run it is.
class RunFolder {
 public:
  // Makes the folder, or takes it up again. Refuses one in use, and one whose config differs in more than a resumed
  // run may change.
  RunFolder(std::filesystem::path path, const google::protobuf::Message& config);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path checkpoint() const { return path_ / "checkpoint.h5"; }
  std::filesystem::path model() const { return path_ / "model.h5"; }
  std::filesystem::path metrics() const { return path_ / "metrics.jsonl"; }

 private:
  void claim(const google::protobuf::Message& config);

  std::filesystem::path path_;
  std::optional<FileLock> lock_;  // the first rank's
};

// The model file that a user means by `path`: the file itself, or the most advanced one in a run's folder.
std::filesystem::path find_model(const std::filesystem::path& path);

}  // namespace revdarts
