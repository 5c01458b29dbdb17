#include "data/learn_vocabulary.h"

#include <sentencepiece_trainer.h>

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace revdarts {
namespace {

using Lines = std::vector<std::string_view>;
using Counted = std::pair<std::string, int64_t>;

std::vector<Counted> by_frequency(const Lines& lines, DataSettings::Units units) {
  std::unordered_map<std::string, int64_t> counts;
  for (const std::string_view line : lines) {
    for (const std::string& unit : cut(line, units)) ++counts[unit];
  }
  std::vector<Counted> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, [](const Counted& a, const Counted& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  return sorted;
}

// Keeps every character, unless the script has so many that they would leave no room for merges.
double character_coverage(const Lines& lines, int vocabulary_size) {
  constexpr double kLeastCoverage = 0.98;  // SentencePiece's own limit
  const std::vector<Counted> characters = by_frequency(lines, DataSettings::CHARACTERS);
  const int64_t room = (vocabulary_size * int64_t{9} / 10) - kFirstTextToken - 1;
  double kept = 0;
  double all = 0;
  for (int64_t i = 0; i < std::ssize(characters); ++i) {
    all += static_cast<double>(characters[i].second);
    if (i < room) kept = all;
  }
  if (kept / all < kLeastCoverage) {
    const int64_t enough = ((std::ssize(characters) + kFirstTextToken + 1) * 10 / 9) + 1;
    throw UsageError(
        "data.vocabulary_size is {}, too small for the {} different characters in the text. Use {} or more",
        vocabulary_size, characters.size(), enough);
  }
  return kept / all;
}

class LineIterator : public sentencepiece::SentenceIterator {
 public:
  explicit LineIterator(const Lines& lines) : lines_(&lines), current_(lines.front()) {}

  bool done() const override { return index_ == lines_->size(); }
  void Next() override {
    if (++index_ < lines_->size()) current_ = (*lines_)[index_];
  }
  const std::string& value() const override { return current_; }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  const Lines* lines_;
  size_t index_ = 0;
  std::string current_;
};

std::string learn_bpe(const Lines& lines, int size) {
  const std::unordered_map<std::string, std::string> options = {
      {"model_type", "bpe"},
      {"vocab_size", std::to_string(size)},
      {"hard_vocab_limit", "false"},
      {"character_coverage", fmt::format("{}", character_coverage(lines, size))},
      // The default rule rewrites ellipses, ligatures and full-width punctuation, so a model could never write them.
      {"normalization_rule_name", "identity"},
      {"pad_id", std::to_string(kPadding)},
      {"unk_id", std::to_string(kUnknown)},
      {"bos_id", std::to_string(kBegin)},
      {"eos_id", std::to_string(kEnd)},
      // Text that spells a special piece is not learned. No normalised text has a control character.
      {"pad_piece", "\1pad"},
      {"unk_piece", "\1unk"},
      {"bos_piece", "\1bos"},
      {"eos_piece", "\1eos"},
      {"max_sentence_length", "32768"},
      {"num_threads", "1"},
      {"minloglevel", "2"},
  };
  LineIterator iterator(lines);
  std::string model;
  if (const auto status = sentencepiece::SentencePieceTrainer::Train(options, &iterator, &model); !status.ok()) {
    throw Error("cannot learn a BPE vocabulary from the training text: {}", status.ToString());
  }
  return model;
}

}  // namespace

Vocabulary learn_vocabulary(const std::vector<std::string>& sources, const std::vector<std::string>& targets,
                            const DataSettings& settings) {
  std::string bpe_model;
  std::vector<std::string> other_tokens;
  for (const auto units : {DataSettings::BPE, DataSettings::CHARACTERS, DataSettings::WORDS}) {
    Lines lines;
    if (settings.source_units() == units) lines.insert(lines.end(), sources.begin(), sources.end());
    if (settings.target_units() == units) lines.insert(lines.end(), targets.begin(), targets.end());
    if (lines.empty()) continue;
    if (units == DataSettings::BPE) {
      bpe_model = learn_bpe(lines, settings.vocabulary_size());
      continue;
    }
    std::vector<Counted> frequent = by_frequency(lines, units);
    frequent.resize(std::min<size_t>(frequent.size(), settings.vocabulary_size() - kFirstTextToken));
    for (Counted& counted : frequent) other_tokens.push_back(std::move(counted.first));
  }
  return {settings.source_units(), settings.target_units(), std::move(bpe_model), other_tokens};
}

}  // namespace revdarts
