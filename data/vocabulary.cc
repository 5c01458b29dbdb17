#include "data/vocabulary.h"

#include <fmt/ranges.h>
#include <sentencepiece_processor.h>

#include <ranges>
#include <utility>

#include "support/checksum.h"
#include "support/error.h"
#include "support/text_format.h"
#include "support/unicode.h"

namespace revdarts {

Vocabulary::Vocabulary(DataSettings::Units source, DataSettings::Units target, std::string bpe_model,
                       const std::vector<std::string>& other_tokens)
    : source_(source), target_(target), bpe_model_(std::move(bpe_model)), tokens_{"<pad>", "<unk>", "<s>", "</s>"} {
  // The special tokens stay out of `numbers_`: a "</s>" in the user's text is just text.
  const auto add = [&](const std::string& token) {
    if (numbers_.try_emplace(token, static_cast<Token>(tokens_.size())).second) tokens_.push_back(token);
  };
  if (source == DataSettings::BPE || target == DataSettings::BPE) {
    bpe_ = std::make_shared<sentencepiece::SentencePieceProcessor>();
    if (const auto status = bpe_->LoadFromSerializedProto(bpe_model_); !status.ok()) {
      throw Error("the vocabulary is damaged: {}", status.ToString());
    }
    for (Token piece = kFirstTextToken; piece < bpe_->GetPieceSize(); ++piece) add(bpe_->IdToPiece(piece));
  }
  for (const std::string& token : other_tokens) add(token);
}

Vocabulary Vocabulary::load(const Hdf5Reader& file) {
  const auto settings = parse_text<DataSettings>(file.get_text("vocabulary/units"), file.name());
  return {settings.source_units(), settings.target_units(), file.get_text("vocabulary/sentencepiece"),
          file.get_lines("vocabulary/tokens")};
}

void Vocabulary::save(Hdf5Writer& file) const {
  DataSettings settings;
  settings.set_source_units(source_);
  settings.set_target_units(target_);
  file.put_text("vocabulary/units", to_text(settings));
  file.put_text("vocabulary/sentencepiece", bpe_model_);
  file.put_lines("vocabulary/tokens", {tokens_.begin() + kFirstTextToken, tokens_.end()});
}

Tokens Vocabulary::encode(Side side, std::string_view text) const {
  if (units(side) == DataSettings::BPE) return bpe_->EncodeAsIds(text);
  Tokens tokens;
  for (const std::string& unit : cut(text, units(side))) {
    const auto found = numbers_.find(unit);
    tokens.push_back(found == numbers_.end() ? kUnknown : found->second);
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
