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

  Tokens encode(Side side, std::string_view text) const;
  std::string decode(Side side, std::span<const Token> tokens) const;

  int64_t size() const { return std::ssize(tokens_); }
  DataSettings::Units units(Side side) const { return side == Side::kSource ? source_ : target_; }
  std::string checksum() const;

 private:
  DataSettings::Units source_;
  DataSettings::Units target_;
  std::string bpe_model_;
  std::shared_ptr<sentencepiece::SentencePieceProcessor> bpe_;
  std::vector<std::string> tokens_;
  std::unordered_map<std::string, Token> numbers_;
};

// Cuts text into characters or words.
std::vector<std::string> cut(std::string_view text, DataSettings::Units units);

}  // namespace revdarts
