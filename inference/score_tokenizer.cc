#include "inference/score_tokenizer.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "support/choices.h"
#include "support/error.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

using Text = std::u32string;

Words split_at_spaces(const Text& line) {
  Words words;
  bool in_word = false;
  for (const char32_t c : line) {
    if (!std::exchange(in_word, !is_space(c)) && in_word) words.emplace_back();
    if (in_word) words.back().push_back(c);
  }
  return words;
}

Text set_apart(const Text& line, bool (*wanted)(char32_t)) {
  Text result;
  for (const char32_t c : line) result += wanted(c) ? Text{U' ', c, U' '} : Text{c};
  return result;
}

// Replaces each adjacent pair for which `rewrite` gives text. Pairs do not overlap, as in a regular expression.
Text rewrite_pairs(const Text& line, Text (*rewrite)(char32_t, char32_t)) {
  Text result;
  for (size_t i = 0; i < line.size(); ++i) {
    const Text pair = i + 1 < line.size() ? rewrite(line[i], line[i + 1]) : Text();
    result += pair.empty() ? Text{line[i]} : pair;
    if (!pair.empty()) ++i;
  }
  return result;
}

bool is_digit(char32_t c) { return c >= U'0' && c <= U'9'; }
bool is_stop(char32_t c) { return c == U'.' || c == U','; }
bool is_symbol(char32_t c) { return std::u32string_view(U"!\"#$%&()*+/:;<=>?@[\\]^_`{|}~").find(c) != Text::npos; }

// The rules of mteval-v13a: symbols stand alone, as do points and commas outside numbers and a dash after a digit.
Words split_punctuation(Text line) {
  line = set_apart(line, is_symbol);
  line = rewrite_pairs(
      line, [](char32_t a, char32_t b) { return !is_digit(a) && is_stop(b) ? Text{a, U' ', b, U' '} : Text(); });
  line = rewrite_pairs(
      line, [](char32_t a, char32_t b) { return is_stop(a) && !is_digit(b) ? Text{U' ', a, U' ', b} : Text(); });
  line = rewrite_pairs(
      line, [](char32_t a, char32_t b) { return is_digit(a) && b == U'-' ? Text{a, U' ', b, U' '} : Text(); });
  return split_at_spaces(line);
}

Words tokenize_13a(Text line) {
  using Replacement = std::pair<std::u32string_view, std::u32string_view>;
  for (const auto& [from, to] :
       {Replacement{U"<skipped>", U""}, {U"&quot;", U"\""}, {U"&amp;", U"&"}, {U"&lt;", U"<"}, {U"&gt;", U">"}}) {
    Text replaced;
    std::u32string_view rest = line;
    for (size_t at = 0; (at = rest.find(from)) != Text::npos; rest.remove_prefix(at + from.size())) {
      replaced.append(rest.substr(0, at)).append(to);
    }
    line = replaced.append(rest);
  }
  return split_punctuation(U' ' + line + U' ');
}

// What sacreBLEU treats as Chinese. It means the first range to be the ideographs from U+20000 on, but in effect it is
// general punctuation and symbols; scores match only if we do the same.
bool is_chinese(char32_t c) {
  constexpr auto kRanges = std::to_array<std::pair<char32_t, char32_t>>({{0x2001, 0x2A6D},
                                                                         {0x2E80, 0x2FDF},
                                                                         {0x2FF0, 0x303F},
                                                                         {0x3100, 0x312F},
                                                                         {0x31A0, 0x31EF},
                                                                         {0x3200, 0x4DB5},
                                                                         {0x4E00, 0x9FBB},
                                                                         {0xF900, 0xFA2D},
                                                                         {0xFA30, 0xFA6A},
                                                                         {0xFA70, 0xFAD9},
                                                                         {0xFE10, 0xFE1F},
                                                                         {0xFE30, 0xFE4F},
                                                                         {0xFF00, 0xFFEF}});
  return std::ranges::any_of(kRanges, [c](const auto& range) { return c >= range.first && c <= range.second; });
}

Words tokenize_chinese(Text line) {
  while (!line.empty() && is_space(line.back())) line.pop_back();
  line.erase(line.begin(), std::ranges::find_if_not(line, is_space));
  return split_punctuation(set_apart(line, is_chinese));
}

Words tokenize_characters(const Text& line) {
  return split_at_spaces(set_apart(line, [](char32_t) { return true; }));
}

}  // namespace

ScoreTokenizer score_tokenizer(const std::string& name) {
  if (name == "13a") return tokenize_13a;
  if (name == "none") return split_at_spaces;
  if (name == "zh") return tokenize_chinese;
  if (name == "char") return tokenize_characters;
  throw UsageError("unknown tokeniser \"{}\". {}", name, suggest(name, {"13a", "none", "zh", "char"}));
}

}  // namespace revdarts
