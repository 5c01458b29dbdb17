#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "data/hdf5.h"
#include "data/vocabulary.h"

namespace revdarts {

constexpr FileFormat kCorpusFormat{"revdarts corpus", 1};

// The most tokens in a sentence that is translated, unless data.max_length allows more.
constexpr int64_t kLongestSentence = 4096;

// Token sequences end to end, without begin and end marks.
struct Sentences {
  Tokens tokens;
  std::vector<int64_t> offsets{0};

  int64_t size() const { return std::ssize(offsets) - 1; }
  int64_t length(int64_t index) const { return offsets[index + 1] - offsets[index]; }
  std::span<const Token> operator[](int64_t index) const {
    return std::span(tokens).subspan(offsets[index], length(index));
  }
  void append(std::span<const Token> sentence) {
    tokens.insert(tokens.end(), sentence.begin(), sentence.end());
    offsets.push_back(std::ssize(tokens));
  }
  Sentences slice(int64_t first, int64_t end) const;
};

// A language model's text has no sources: its targets are windows of it, in which the end mark stands for a line break.
struct Pairs {
  Sentences source;
  Sentences target;
  // The targets as text, for validation and test pairs: scores must not depend on what the vocabulary can spell.
  std::vector<std::string> references;
  int64_t characters = 0;  // of a language model's text

  int64_t size() const { return target.size(); }
  bool is_text() const { return characters > 0; }
};

struct Corpus {
  Vocabulary vocabulary;
  CorpusOrigin origin;
  Pairs train;
  Pairs valid;
  Pairs test;

  static Corpus load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  bool is_text() const { return train.is_text(); }

  // Of the vocabulary and the token ids.
  std::string checksum() const;

  // How often each token is in the training pairs, on either side.
  std::vector<int64_t> token_counts() const;

  // "valid" or "test". Throws if it has no pairs.
  const Pairs& held_out(std::string_view split) const;

  // The pairs on which a loss is defined and affordable: neither side is empty or beyond `data.max_length`.
  std::vector<int64_t> usable(const Pairs& pairs) const;
};

using PairsSink = std::function<void(const Pairs&)>;

// For a corpus that need not fit in memory: `make` gives the sink training pairs, which come before those it returns.
void write_corpus(const std::filesystem::path& path, const std::function<Corpus(const PairsSink&)>& make);

}  // namespace revdarts
