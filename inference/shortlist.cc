#include "inference/shortlist.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace revdarts {
namespace {

constexpr size_t kFrequent = 256;
constexpr size_t kCompanions = 16;
// Enough to rank a token's companions.
constexpr size_t kPairsForEachToken = 500;
// A matrix product is compiled for each size.
constexpr size_t kSizeStep = 256;

std::vector<std::vector<int64_t>> pairs_by_token(const Sentences& sources, int64_t vocabulary_size) {
  std::vector<std::vector<int64_t>> pairs(vocabulary_size);
  for (int64_t i = 0; i < sources.size(); ++i) {
    for (const Token token : sources[i]) {
      if (pairs[token].size() < kPairsForEachToken) pairs[token].push_back(i);
    }
  }
  return pairs;
}

}  // namespace

Shortlist::Shortlist(const Corpus& corpus) : by_frequency_(corpus.vocabulary.size()) {
  std::vector<int64_t> counts(by_frequency_.size());
  for (const Token token : corpus.train.target.tokens) ++counts[token];
  std::fill_n(counts.begin(), kFirstTextToken, std::numeric_limits<int64_t>::max());
  const auto count_of = [&](Token token) { return counts[token]; };
  std::iota(by_frequency_.begin(), by_frequency_.end(), 0);
  std::ranges::stable_sort(by_frequency_, std::greater(), count_of);

  std::vector<bool> frequent(counts.size());
  for (size_t i = 0; i < std::min(kFrequent, counts.size()); ++i) frequent[by_frequency_[i]] = true;
  std::ranges::fill(counts, 0);
  for (const std::vector<int64_t>& pairs : pairs_by_token(corpus.train.source, corpus.vocabulary.size())) {
    Tokens met;
    for (const int64_t pair : pairs) {
      for (const Token token : corpus.train.target[pair]) {
        if (!frequent[token] && counts[token]++ == 0) met.push_back(token);
      }
    }
    std::ranges::stable_sort(met, std::greater(), count_of);
    companions_.emplace_back(met.begin(), met.begin() + std::min(kCompanions, met.size()));
    for (const Token token : met) counts[token] = 0;
  }
}

Tokens Shortlist::for_sources(const Sentences& sources, std::span<const int64_t> indices) const {
  std::vector<bool> listed(by_frequency_.size());
  Tokens tokens;
  const auto add = [&](Token token) {
    if (!listed[token]) tokens.push_back(token);
    listed[token] = true;
  };
  for (const int64_t index : indices) {
    for (const Token token : sources[index]) {
      add(token);  // names are copied
      std::ranges::for_each(companions_[token], add);
    }
  }
  for (size_t i = 0; i < listed.size() && (i < kFrequent || tokens.size() % kSizeStep != 0); ++i) add(by_frequency_[i]);
  std::ranges::sort(tokens);
  return tokens;
}

}  // namespace revdarts
