#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/hdf5.h"
#include "data/settings.pb.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace revdarts {

using Token = int32_t;
using Tokens = std::vector<Token>;

constexpr Token kPadding = 0;
constexpr Token kUnknown = 1;
constexpr Token kBegin = 2;
constexpr Token kEnd = 3;
constexpr Token kFirstTextToken = 4;

enum class Side : uint8_t { kSource, kTarget };

// One numbering of tokens for both sides, so that one embedding table serves both. Each side has its own units.
// All text given to it must have been through `normalize`.
class Vocabulary {
 public:
  // `bpe_model` is a SentencePiece model, or empty. `other_tokens` follow its pieces in the numbering.
  Vocabulary(DataSettings::Units source, DataSettings::Units target, std::string bpe_model,
             const std::vector<std::string>& other_tokens);

  static Vocabulary load(const Hdf5Reader& file);
  void save(Hdf5Writer& file) const;

  // Only these tokens, which must start with the special ones. Where a BPE piece is gone, shorter ones spell it.
  Vocabulary trimmed(const Tokens& kept) const;
  bool is_trimmed_from(const Vocabulary& whole) const { return trimmed_from_ == whole.checksum(); }
  // A token of the vocabulary that this one was trimmed from, in this one's tokens.
  Tokens respell(Side side, Token token, const Vocabulary& whole) const;
  // Whether longer BPE pieces may have to be spelled with it.
  bool is_letter(Token token) const;

  Tokens encode(Side side, std::string_view text) const;
  std::string decode(Side side, std::span<const Token> tokens) const;

  const std::string& text_of(Token token) const { return tokens_.at(token); }
  int64_t size() const { return std::ssize(tokens_); }
  DataSettings::Units units(Side side) const { return side == Side::kSource ? source_ : target_; }
  std::string checksum() const;

 private:
  void number(const std::vector<std::string>& tokens);
  Token number_of(const std::string& unit) const;
  Tokens spell(std::string_view piece) const;

  DataSettings::Units source_;
  DataSettings::Units target_;
  std::string bpe_model_;
  std::shared_ptr<sentencepiece::SentencePieceProcessor> bpe_;
  std::vector<std::string> tokens_;
  std::unordered_map<std::string, Token> numbers_;
  std::string trimmed_from_;  // that vocabulary's checksum, or empty
};

// Cuts text into characters or words.
std::vector<std::string> cut(std::string_view text, DataSettings::Units units);

}  // namespace revdarts
