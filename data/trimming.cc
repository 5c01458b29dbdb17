#include "data/trimming.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "data/batches.h"
#include "support/error.h"

namespace revdarts {

Tokens most_frequent_tokens(const Corpus& corpus, int64_t size) {
  constexpr int64_t kNeeded = std::numeric_limits<int64_t>::max();
  std::vector<int64_t> counts = corpus.token_counts();
  Tokens tokens(counts.size());
  std::iota(tokens.begin(), tokens.end(), 0);
  for (const Token token : tokens) {
    if (token < kFirstTextToken || corpus.vocabulary.is_letter(token)) counts[token] = kNeeded;
  }
  if (const int64_t least = std::max<int64_t>(kFirstTextToken + 1, std::ranges::count(counts, kNeeded)); size < least) {
    throw UsageError("a vocabulary of {} cannot hold the marks and single characters. Use {} or more", size, least);
  }
  std::ranges::stable_sort(tokens, std::greater(), [&](Token token) { return counts[token]; });
  tokens.resize(std::min(size, std::ssize(tokens)));
  std::ranges::sort(tokens);
  return tokens;
}

Corpus respell(Corpus corpus, const Vocabulary& trimmed) {
  for (const Side side : {Side::kSource, Side::kTarget}) {
    std::vector<Tokens> spellings(corpus.vocabulary.size());
    for (Token token = 0; token < std::ssize(spellings); ++token) {
      spellings[token] = trimmed.respell(side, token, corpus.vocabulary);
    }
    for (Pairs* pairs : {&corpus.train, &corpus.valid, &corpus.test}) {
      Sentences& sentences = side == Side::kSource ? pairs->source : pairs->target;
      Sentences respelled;
      for (int64_t i = 0; i < sentences.size(); ++i) {
        Tokens sentence;
        for (const Token token : sentences[i]) std::ranges::copy(spellings[token], std::back_inserter(sentence));
        respelled.append(sentence);
      }
      sentences = std::move(respelled);
    }
  }
  // Spelling lengthens sentences, and no training pair may drop out for that.
  DataSettings& settings = *corpus.origin.mutable_data();
  settings.set_max_length(std::max(settings.max_length(), static_cast<int>(longest_padded_length(corpus.train))));
  corpus.vocabulary = trimmed;
  return corpus;
}

}  // namespace revdarts
