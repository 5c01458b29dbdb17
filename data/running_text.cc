#include "data/running_text.h"

#include <algorithm>
#include <ranges>

#include "support/line_reader.h"
#include "support/unicode.h"

namespace revdarts {

std::string normalize_lines(std::string_view text) {
  std::string lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.size(), text.find_first_of("\r\n", start));
    lines += normalize(text.substr(start, end - start));
    if (end < text.size()) lines += '\n';
    start = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

std::string read_running_text(const std::filesystem::path& path, const std::string& encoding) {
  // A whole book may be one line.
  LineReader reader(path, {.encoding = encoding, .longest_line_mib = 256});
  std::string text;
  while (const auto line = reader.next()) text += normalize_lines(*line) + '\n';
  text.erase(0, text.find_first_not_of('\n'));
  while (text.ends_with("\n\n")) text.pop_back();
  return text;
}

Tokens encode_running_text(const Vocabulary& vocabulary, std::string_view text) {
  Tokens tokens;
  for (const auto line : std::views::split(text, '\n')) {
    std::ranges::copy(vocabulary.encode(Side::kTarget, {line.begin(), line.end()}), std::back_inserter(tokens));
    tokens.push_back(kEnd);
  }
  if (!tokens.empty()) tokens.pop_back();
  return tokens;
}

std::string decode_running_text(const Vocabulary& vocabulary, std::span<const Token> tokens) {
  std::string text;
  for (const auto line : std::views::split(tokens, kEnd)) {
    text += vocabulary.decode(Side::kTarget, {line.begin(), line.end()}) + '\n';
  }
  if (!text.empty()) text.pop_back();
  return text;
}

size_t next_cut(std::string_view text, size_t offset, size_t slack) {
  if (offset >= text.size()) return text.size();
  for (const char separator : {'\n', ' '}) {
    const size_t found = text.substr(offset, slack).find(separator);
    if (found != std::string_view::npos) return offset + found + 1;
  }
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return std::ranges::find_if(text.begin() + offset, text.end(), starts_character) - text.begin();
}

}  // namespace revdarts
