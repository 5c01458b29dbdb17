#pragma once

#include <cstdint>

#include "data/corpus.h"

namespace revdarts {

// The `size` tokens to keep, in their order: the special ones, BPE's single characters, and the most frequent others in
// the training pairs. Throws if the first two kinds are more.
Tokens most_frequent_tokens(const Corpus& corpus, int64_t size);

// The same text in a vocabulary that was trimmed from the corpus's.
Corpus respell(Corpus corpus, const Vocabulary& trimmed);

}  // namespace revdarts
