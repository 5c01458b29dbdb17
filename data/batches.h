#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "data/corpus.h"
#include "support/random.h"

namespace revdarts {

using Indices = std::vector<int64_t>;

// Cuts `sorted` into runs whose padded size, count times the largest `length`, is at most `tokens`.
// A sentence longer than that gets a batch of its own.
std::vector<Indices> cut_into_batches(const Indices& sorted, const std::function<int64_t(int64_t)>& length,
                                      int64_t tokens);

// The positions that a pair takes in a batch: its longer side, with the end mark.
int64_t padded_length(const Pairs& pairs, int64_t index);
int64_t longest_padded_length(const Pairs& pairs);

// An endless sequence of batches of similar lengths, shuffled anew for each epoch. The batch for a step depends on
// the step alone, so a resumed run needs no saved position.
class BatchSequence {
 public:
  BatchSequence(const Pairs& pairs, Indices indices, int64_t tokens, RandomKey key);

  const Pairs& pairs() const { return *pairs_; }
  int64_t batches_per_epoch() const { return std::ssize(batches_); }
  const Indices& at(int64_t step);

 private:
  void plan(int64_t epoch);

  const Pairs* pairs_;
  Indices indices_;
  int64_t tokens_;
  RandomKey key_;
  int64_t epoch_ = 0;
  std::vector<Indices> batches_;
};

}  // namespace revdarts
