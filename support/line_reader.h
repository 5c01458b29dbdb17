#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/unicode.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace revdarts {

struct TextForm {
  std::optional<std::string> encoding;  // none: UTF-8, in a file to which --encoding does not apply
  size_t longest_line_mib = 1;
};

// Reads text, plain or gzipped, as lines of UTF-8. Only LF ends a line; a CR before it and a byte-order mark are
// dropped.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path, TextForm form = {});
  // Plain text only: zlib would wait for a whole block before it gave a line.
  static LineReader standard_input(TextForm form);

  // Whether `next` has its answer, or gets it within this time. A file always has.
  bool is_ready(int milliseconds);

  std::optional<std::string> next();
  // The same, but it refuses a text whose lines all end in CR, which would pass for one long sentence.
  std::optional<std::string> next_sentence();
  std::vector<std::string> remaining_sentences();
  int64_t lines_read() const { return lines_read_; }

 private:
  LineReader(TextForm form, std::string name);
  int read_block(char* block, unsigned size);
  bool refill();
  size_t find_line_end();
  [[noreturn]] void refuse_encoding() const;

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;  // null for standard input
  std::string name_;
  TextForm form_;
  Decoder decoder_;
  std::string buffer_;
  size_t position_ = 0;  // where the next line starts
  size_t searched_ = 0;  // how much of that line is known to have no LF
  bool at_end_ = false;
  const char* fault_ = nullptr;  // of the bytes that follow the buffer
  int64_t lines_read_ = 0;
};

// Of a config or a genotype, which has a limited size.
std::string read_text(const std::filesystem::path& path);

}  // namespace revdarts
