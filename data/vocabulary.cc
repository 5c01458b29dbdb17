#include "data/vocabulary.h"

#include <fmt/ranges.h>
#include <sentencepiece_processor.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "support/checksum.h"
#include "support/error.h"
#include "support/text_format.h"
#include "support/unicode.h"

namespace revdarts {

Vocabulary::Vocabulary(DataSettings::Units source, DataSettings::Units target, std::string bpe_model,
                       const std::vector<std::string>& other_tokens)
    : source_(source), target_(target), bpe_model_(std::move(bpe_model)) {
  std::vector<std::string> tokens;
  if (source == DataSettings::BPE || target == DataSettings::BPE) {
    bpe_ = std::make_shared<sentencepiece::SentencePieceProcessor>();
    if (const auto status = bpe_->LoadFromSerializedProto(bpe_model_); !status.ok()) {
      throw Error("the BPE model cannot be read: {}", status.ToString());
    }
    for (Token piece = kFirstTextToken; piece < bpe_->GetPieceSize(); ++piece) tokens.push_back(bpe_->IdToPiece(piece));
  }
  tokens.insert(tokens.end(), other_tokens.begin(), other_tokens.end());
  number(tokens);
}

// The special tokens stay out of `numbers_`: a "</s>" in the user's text is just text.
void Vocabulary::number(const std::vector<std::string>& tokens) {
  tokens_ = {"<pad>", "<unk>", "<s>", "</s>"};
  numbers_.clear();
  for (const std::string& token : tokens) {
    if (numbers_.try_emplace(token, static_cast<Token>(tokens_.size())).second) tokens_.push_back(token);
  }
}

Vocabulary Vocabulary::load(const Hdf5Reader& file) {
  const auto settings = parse_text<DataSettings>(file.get_text("vocabulary/units"), file.name());
  std::string bpe_model = file.get_text("vocabulary/sentencepiece");
  const std::vector<std::string> tokens = file.get_lines("vocabulary/tokens");
  const std::string whole = file.has("vocabulary/trimmed_from") ? file.get_text("vocabulary/trimmed_from") : "";
  return blaming(file.name(), [&] {
    Vocabulary vocabulary(settings.source_units(), settings.target_units(), std::move(bpe_model), {});
    const int64_t pieces = vocabulary.size();
    vocabulary.number(tokens);
    vocabulary.trimmed_from_ = whole;
    if (whole.empty() && vocabulary.size() < pieces) throw Error("its vocabulary lacks some of its BPE pieces");
    return vocabulary;
  });
}

void Vocabulary::save(Hdf5Writer& file) const {
  DataSettings settings;
  settings.set_source_units(source_);
  settings.set_target_units(target_);
  file.put_text("vocabulary/units", to_text(settings));
  file.put_text("vocabulary/sentencepiece", bpe_model_);
  file.put_lines("vocabulary/tokens", {tokens_.begin() + kFirstTextToken, tokens_.end()});
  if (!trimmed_from_.empty()) file.put_text("vocabulary/trimmed_from", trimmed_from_);
}

Vocabulary Vocabulary::trimmed(const Tokens& kept) const {
  std::vector<std::string> tokens;
  for (const Token token : kept | std::views::drop(kFirstTextToken)) tokens.push_back(tokens_.at(token));
  Vocabulary result = *this;
  result.number(tokens);
  if (trimmed_from_.empty()) result.trimmed_from_ = checksum();
  return result;
}

Tokens Vocabulary::respell(Side side, Token token, const Vocabulary& whole) const {
  if (token < kFirstTextToken) return {token};
  const std::string& text = whole.tokens_.at(token);
  return units(side) == DataSettings::BPE ? spell(text) : Tokens{number_of(text)};
}

bool Vocabulary::is_letter(Token token) const {
  return bpe_ != nullptr && to_code_points(tokens_.at(token)).size() == 1;
}

Token Vocabulary::number_of(const std::string& unit) const {
  const auto found = numbers_.find(unit);
  return found == numbers_.end() ? kUnknown : found->second;
}

// The longest token that it starts with, and so on.
Tokens Vocabulary::spell(std::string_view piece) const {
  Tokens tokens;
  for (size_t length = piece.size(); length > 0;) {
    const Token token = number_of(std::string(piece.substr(0, length)));
    if (token == kUnknown && --length > 0) continue;
    tokens.push_back(token);
    piece.remove_prefix(length > 0 ? length : piece.size());
    length = piece.size();
  }
  return tokens;
}

Tokens Vocabulary::encode(Side side, std::string_view text) const {
  Tokens tokens;
  if (units(side) != DataSettings::BPE) {
    for (const std::string& unit : cut(text, units(side))) tokens.push_back(number_of(unit));
    return tokens;
  }
  Tokens pieces = bpe_->EncodeAsIds(text);
  if (trimmed_from_.empty()) return pieces;
  for (const Token piece : pieces) {
    std::ranges::copy(piece == kUnknown ? Tokens{kUnknown} : spell(bpe_->IdToPiece(piece)), std::back_inserter(tokens));
  }
  return tokens;
}

std::string Vocabulary::decode(Side side, std::span<const Token> tokens) const {
  std::vector<std::string> pieces;
  for (const Token token : tokens) pieces.push_back(tokens_.at(token));
  if (units(side) == DataSettings::BPE) return bpe_->DecodePieces(pieces);
  return fmt::format("{}", fmt::join(pieces, units(side) == DataSettings::WORDS ? " " : ""));
}

std::string Vocabulary::checksum() const {
  Checksum checksum;
  checksum.add(DataSettings::Units_Name(source_)).add(DataSettings::Units_Name(target_));
  for (const std::string& token : tokens_) checksum.add(token);
  return checksum.hex();
}

std::vector<std::string> cut(std::string_view text, DataSettings::Units units) {
  std::vector<std::string> result;
  if (units == DataSettings::WORDS) {
    for (const auto word : std::views::split(text, ' ')) {
      if (!word.empty()) result.emplace_back(word.begin(), word.end());
    }
  } else {
    for (const char32_t character : to_code_points(text)) result.push_back(to_utf8({&character, 1}));
  }
  return result;
}

}  // namespace revdarts
