#include "data/batches.h"

#include <algorithm>
#include <map>
#include <utility>

namespace revdarts {

std::vector<Indices> cut_into_batches(const Indices& sorted, const std::function<int64_t(int64_t)>& length,
                                      int64_t tokens) {
  std::vector<Indices> batches;
  int64_t longest = 0;
  for (const int64_t index : sorted) {
    longest = std::max(longest, length(index));
    if (batches.empty() || (std::ssize(batches.back()) + 1) * longest > tokens) {
      batches.emplace_back();
      longest = length(index);
    }
    batches.back().push_back(index);
  }
  return batches;
}

int64_t padded_length(const Pairs& pairs, int64_t index) {
  if (pairs.is_text()) return pairs.target.length(index);
  return std::max(pairs.source.length(index), pairs.target.length(index)) + 1;
}

int64_t longest_padded_length(const Pairs& pairs) {
  int64_t longest = 0;
  for (int64_t i = 0; i < pairs.size(); ++i) longest = std::max(longest, padded_length(pairs, i));
  return longest;
}

BatchSequence::BatchSequence(const Pairs& pairs, Indices indices, int64_t tokens, RandomKey key)
    : pairs_(&pairs), indices_(std::move(indices)), tokens_(tokens), key_(key) {
  plan(0);
}

const Indices& BatchSequence::at(int64_t step) {
  if (const int64_t epoch = step / batches_per_epoch(); epoch != epoch_) plan(epoch);
  return batches_[step % batches_per_epoch()];
}

// Only pairs of equal lengths change places between epochs, so every epoch has the same number of batches.
void BatchSequence::plan(int64_t epoch) {
  const auto length = [&](int64_t index) { return padded_length(*pairs_, index); };
  Indices order = indices_;
  shuffle(order, key_.fold("pairs").fold(epoch));
  // A sort in linear time: there are millions of pairs, but few lengths.
  std::map<std::pair<int64_t, int64_t>, Indices> by_lengths;
  for (const int64_t index : order) {
    const int64_t gap = pairs_->is_text() ? 0 : pairs_->target.length(index) - pairs_->source.length(index);
    by_lengths[{length(index), gap}].push_back(index);
  }
  order.clear();
  for (const auto& [lengths, alike] : by_lengths) order.insert(order.end(), alike.begin(), alike.end());
  batches_ = cut_into_batches(order, length, tokens_);
  shuffle(batches_, key_.fold("batches").fold(epoch));
  epoch_ = epoch;
}

}  // namespace revdarts
