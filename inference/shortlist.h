#pragma once

#include <vector>

#include "data/corpus.h"

namespace revdarts {

// The tokens that a translation is likely to need: the most frequent ones, and those that the training pairs most often
// have opposite the source's.
class Shortlist {
 public:
  explicit Shortlist(const Corpus& corpus);

  // In order, and so starting with the special tokens.
  Tokens for_sources(const Sentences& sources, std::span<const int64_t> indices) const;

 private:
  Tokens by_frequency_;
  std::vector<Tokens> companions_;
};

}  // namespace revdarts
