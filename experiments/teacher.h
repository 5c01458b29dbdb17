#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "experiments/config.pb.h"
#include "training/distillation.h"
#include "training/stop.h"

namespace revdarts {

// The model that --teacher names.
class Teacher {
 public:
  // Throws unless it can teach on this corpus what the config asks for.
  Teacher(const std::filesystem::path& path, const Corpus& corpus, const Config& config);

  const std::string& checksum() const { return checksum_; }
  // About what it holds while it is loaded.
  int64_t bytes() const { return bytes_; }

  StoredModel load(const kernels::Path& path) const;

  // With its translations as targets, which are kept in `folder`. Empty if it was stopped.
  std::optional<Corpus> translate(const Corpus& corpus, const std::filesystem::path& folder,
                                  const StopRequest& stop) const;

 private:
  std::filesystem::path file_;
  Config config_;
  std::string checksum_;
  int64_t bytes_ = 0;
};

// Whether the teacher runs beside the student at each step.
bool watches_teacher(const DistillationSettings& settings);

}  // namespace revdarts
