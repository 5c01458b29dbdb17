#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace revdarts {

// Reads UTF-8 text, plain or gzipped. Only LF ends a line; a CR before it and a byte-order mark are dropped.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path);
  static LineReader standard_input();

  std::optional<std::string> next();
  std::vector<std::string> remaining_lines();
  int64_t lines_read() const { return lines_read_; }

 private:
  LineReader(gzFile_s* file, std::string name);
  bool refill();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string name_;
  std::string buffer_;
  size_t position_ = 0;
  int64_t lines_read_ = 0;
};

std::string read_text(const std::filesystem::path& path);

}  // namespace revdarts
