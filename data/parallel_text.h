#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "data/vocabulary.h"

namespace revdarts {

// Two files in which line n of one translates line n of the other.
struct ParallelText {
  std::filesystem::path source;
  std::filesystem::path target;
  std::array<std::string, 2> encodings;
};

struct TextPair {
  int64_t line = 0;
  std::string source;
  std::string target;
  Tokens source_tokens;
  Tokens target_tokens;

  bool is_blank() const { return source.empty() && target.empty(); }
  bool has_blank_side() const { return source.empty() || target.empty(); }
};

// Streams the pairs to `visit` in order. They are normalised, and encoded if there is a vocabulary, in parallel.
// Throws at the end if the files differ in length.
void for_each_pair(const ParallelText& text, const Vocabulary* vocabulary, const std::function<void(TextPair&)>& visit);

}  // namespace revdarts
