#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "data/vocabulary.h"

// A language model's text: normalised lines, with line breaks between them.
namespace revdarts {

// A lone CR is a line break too: there are no pairs that it could shift.
std::string normalize_lines(std::string_view text);

// Every line ends in a line break. Blank lines stay, except at the start and at the end.
std::string read_running_text(const std::filesystem::path& path, const std::string& encoding);

Tokens encode_running_text(const Vocabulary& vocabulary, std::string_view text);
std::string decode_running_text(const Vocabulary& vocabulary, std::span<const Token> tokens);

// The first place from `offset` on at which to cut the text: after a line if one ends within `slack` bytes, or else
// after a word, or else after a character.
size_t next_cut(std::string_view text, size_t offset, size_t slack);

}  // namespace revdarts
