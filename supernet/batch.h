#pragma once

#include <cstdint>
#include <span>

#include "data/corpus.h"
#include "kernels/path.h"

namespace revdarts {

// Source sentences, each with an end mark, padded on the right.
struct SourceBatch {
  Tensor tokens;   // [batch, time]
  Tensor lengths;  // [batch]
};

struct Batch {
  SourceBatch source;    // undefined for a language model
  Tensor target_input;   // [batch, time]: the begin mark, then the target
  Tensor target_output;  // [batch, time]: the target, then the end mark. A window of text has no end
  int64_t target_tokens = 0;

  int64_t sentences() const { return target_input.size(0); }
  int64_t padded_length() const {
    return std::max(source.tokens.defined() ? source.tokens.size(1) : 0, target_input.size(1));
  }

  // Some of the sentences. `target_tokens` stays that of the whole, by which their loss is divided.
  Batch slice(int64_t first, int64_t count) const;
};

SourceBatch make_source_batch(const Sentences& sources, std::span<const int64_t> indices, const at::Device& device);
Batch make_batch(const Pairs& pairs, std::span<const int64_t> indices, const at::Device& device);

}  // namespace revdarts
