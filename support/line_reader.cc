#include "support/line_reader.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <utility>

#include "support/error.h"
#include "support/unicode.h"

namespace revdarts {

LineReader::LineReader(gzFile_s* file, std::string name) : file_(file, gzclose), name_(std::move(name)) {
  if (!file_) throw Error("cannot read {}: {}", name_, std::strerror(errno));
}

LineReader::LineReader(const std::filesystem::path& path) : LineReader(gzopen(path.c_str(), "rbe"), path.string()) {}

LineReader LineReader::standard_input() { return {gzdopen(dup(STDIN_FILENO), "rb"), "standard input"}; }

bool LineReader::refill() {
  constexpr unsigned kBlockBytes = 65536;
  buffer_.resize(kBlockBytes);
  const int count = gzread(file_.get(), buffer_.data(), kBlockBytes);
  // A cut-off archive still yields data, and the next read forgets the error.
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) throw Error("cannot read {}: {}", name_, std::strerror(errno));
  if (status != Z_OK) throw Error("{}: the gzip data is cut off or damaged", name_);
  buffer_.resize(count);
  position_ = 0;
  return count > 0;
}

std::optional<std::string> LineReader::next() {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string line;
  bool ended = false;
  while (!ended && (position_ < buffer_.size() || refill())) {
    const size_t end = std::min(buffer_.find('\n', position_), buffer_.size());
    line.append(buffer_, position_, end - position_);
    ended = end < buffer_.size();
    position_ = end + 1;
  }
  if (lines_read_ == 0 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  if (!ended && line.empty()) return std::nullopt;
  ++lines_read_;
  if (line.ends_with('\r')) line.pop_back();
  // UTF-16 without a byte-order mark is valid UTF-8, but for its zero bytes.
  if (!is_utf8(line) || line.find('\0') != std::string::npos) {
    throw Error("{}:{}: this line is not UTF-8 text. Save the file as UTF-8, or convert it with iconv", name_,
                lines_read_);
  }
  return line;
}

std::vector<std::string> LineReader::remaining_lines() {
  std::vector<std::string> lines;
  while (auto line = next()) lines.push_back(std::move(*line));
  return lines;
}

std::string read_text(const std::filesystem::path& path) {
  std::string text;
  for (const std::string& line : LineReader(path).remaining_lines()) text += line + '\n';
  return text;
}

}  // namespace revdarts
