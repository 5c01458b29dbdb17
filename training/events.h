#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "training/history.h"

namespace revdarts {

// The lines of a metrics file as TensorBoard reads them, in a file beside it. They follow from those lines alone, so a
// resumed run repeats and skips none here either.
class EventFile {
 public:
  // Starts with the lines that `metrics` has now.
  EventFile(const std::filesystem::path& metrics, const Architecture& space);

  void append(const Json& line);

 private:
  std::string record_of(const Json& line) const;

  std::filesystem::path path_;
  CandidateNames candidates_;
  std::ofstream stream_;
};

}  // namespace revdarts
