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
  // Plain text only: zlib would wait for a whole block before it gave a line.
  static LineReader standard_input();

  // Whether `next` has its answer, or gets it within this time. A file always has.
  bool is_ready(int milliseconds);

  std::optional<std::string> next();
  std::vector<std::string> remaining_lines();
  int64_t lines_read() const { return lines_read_; }

 private:
  LineReader(gzFile_s* file, std::string name);
  int read_block(char* block, unsigned size);
  bool refill();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;  // null for standard input
  std::string name_;
  std::string buffer_;
  size_t position_ = 0;
  bool at_end_ = false;
  int64_t lines_read_ = 0;
};

std::string read_text(const std::filesystem::path& path);

}  // namespace revdarts
