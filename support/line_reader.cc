#include "support/line_reader.h"

#include <poll.h>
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

LineReader::LineReader(gzFile_s* file, std::string name) : file_(file, gzclose), name_(std::move(name)) {}

LineReader::LineReader(const std::filesystem::path& path) : LineReader(gzopen(path.c_str(), "rbe"), path.string()) {
  if (!file_) throw Error("cannot read {}: {}", name_, std::strerror(errno));
}

LineReader LineReader::standard_input() { return {nullptr, "standard input"}; }

int LineReader::read_block(char* block, unsigned size) {
  if (!file_) return static_cast<int>(TEMP_FAILURE_RETRY(read(STDIN_FILENO, block, size)));
  const int count = gzread(file_.get(), block, size);
  // A cut-off archive still yields data, and the next read forgets the error.
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status != Z_OK && status != Z_ERRNO) throw Error("{}: the gzip data is cut off or damaged", name_);
  return status == Z_OK ? count : -1;
}

// What has not been taken yet stays.
bool LineReader::refill() {
  constexpr unsigned kBlockBytes = 65536;
  if (at_end_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kBlockBytes);
  const int count = read_block(&buffer_[kept], kBlockBytes);
  if (count < 0) throw Error("cannot read {}: {}", name_, std::strerror(errno));
  buffer_.resize(kept + count);
  at_end_ = count == 0;
  return !at_end_;
}

bool LineReader::is_ready(int milliseconds) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  while (!file_ && !at_end_ && buffer_.find('\n', position_) == std::string::npos) {
    if (poll(&input, 1, milliseconds) <= 0) return false;
    refill();
  }
  return true;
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
