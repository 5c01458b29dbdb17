#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <nlohmann/json_fwd.hpp>

namespace revdarts {

using Json = nlohmann::ordered_json;

// A file with one JSON object to a line.
class MetricsFile {
 public:
  // Keeps the first `bytes` of what is there.
  MetricsFile(std::filesystem::path path, int64_t bytes);

  void append(const Json& line);

  // Puts the lines on the disk, and returns their size.
  int64_t sync() const;

 private:
  std::filesystem::path path_;
  std::ofstream stream_;
};

}  // namespace revdarts
