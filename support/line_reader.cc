#include "support/line_reader.h"

#include <poll.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <utility>

#include "support/error.h"
#include "support/machine.h"

namespace revdarts {

LineReader::LineReader(TextForm form, std::string name)
    : file_(nullptr, gzclose),
      name_(std::move(name)),
      form_(std::move(form)),
      decoder_(form_.encoding.value_or("UTF-8")) {}

LineReader::LineReader(const std::filesystem::path& path, TextForm form) : LineReader(std::move(form), path.string()) {
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) throw Error("cannot read {}: {}", name_, std::strerror(errno));
}

LineReader LineReader::standard_input(TextForm form) { return {std::move(form), "standard input"}; }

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
  if (at_end_) return false;
  std::array<char, 65536> block;
  const int count = read_block(block.data(), block.size());
  if (count < 0) throw Error("cannot read {}: {}", name_, std::strerror(errno));
  buffer_.erase(0, std::exchange(position_, 0));
  const size_t kept = buffer_.size();
  if (!decoder_.decode({block.data(), static_cast<size_t>(count)}, buffer_)) fault_ = "is not";
  // UTF-16 without a byte-order mark is valid UTF-8, but for its zero bytes.
  if (const size_t zero = buffer_.find('\0', kept); zero != std::string::npos) {
    buffer_.resize(zero);
    fault_ = "has a zero byte, so it is not";
  }
  at_end_ = count == 0 || fault_ != nullptr;
  return true;
}

// The buffer's size if the line goes on beyond it.
size_t LineReader::find_line_end() {
  const size_t end = std::min(buffer_.find('\n', position_ + searched_), buffer_.size());
  searched_ = end - position_;
  if (searched_ > form_.longest_line_mib * kMebibyte) {
    throw Error("{}:{}: this line is longer than the limit of {} MiB. Only LF ends a line", name_, lines_read_ + 1,
                form_.longest_line_mib);
  }
  return end;
}

void LineReader::refuse_encoding() const {
  throw Error(
      "{}:{}: this line {} {} text. {}", name_, lines_read_ + 1, fault_, form_.encoding.value_or("UTF-8"),
      form_.encoding ? "Name its encoding with --encoding, such as windows-1252 or utf-16" : "Save the file as UTF-8");
}

bool LineReader::is_ready(int milliseconds) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  while (!file_ && !at_end_ && find_line_end() == buffer_.size()) {
    if (poll(&input, 1, milliseconds) <= 0) return false;
    refill();
  }
  return true;
}

std::optional<std::string> LineReader::next() {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  size_t end = find_line_end();
  while (end == buffer_.size() && refill()) end = find_line_end();
  const bool ended = end < buffer_.size();
  if (!ended && fault_ != nullptr) refuse_encoding();
  std::string line = buffer_.substr(position_, std::exchange(searched_, 0));
  position_ = ended ? end + 1 : end;
  if (lines_read_ == 0 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  if (!ended && line.empty()) return std::nullopt;
  ++lines_read_;
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::optional<std::string> LineReader::next_sentence() {
  std::optional<std::string> line = next();
  const bool is_whole_text = line && lines_read_ == 1 && at_end_ && position_ == buffer_.size();
  if (is_whole_text && buffer_.ends_with('\r') && line->find('\r') != std::string::npos) {
    throw Error("{}: its lines end in CR alone. Save it with LF or CRLF line ends", name_);
  }
  return line;
}

std::vector<std::string> LineReader::remaining_sentences() {
  std::vector<std::string> lines;
  while (auto line = next_sentence()) lines.push_back(std::move(*line));
  return lines;
}

std::string read_text(const std::filesystem::path& path) {
  constexpr size_t kLargestMib = 4;
  std::string text;
  LineReader reader(path, {.longest_line_mib = kLargestMib});
  while (const auto line = reader.next()) {
    text += *line + '\n';
    if (text.size() > kLargestMib * kMebibyte) {
      throw Error("{} is larger than the limit of {} MiB for a config or a genotype", path.string(), kLargestMib);
    }
  }
  return text;
}

}  // namespace revdarts
