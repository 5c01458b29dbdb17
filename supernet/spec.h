#pragma once

#include <cstdint>

#include "supernet/model.pb.h"

namespace revdarts {

// In layers. The last block of a stack may be partial.
struct Depth {
  int encoder = 0;
  int decoder = 0;
};

// Widths must be multiples of this: splits are equal, and so are the heads within one.
int width_multiple(const Architecture& architecture, int heads);

// Throws, with the nearest valid values, if the architecture cannot be built at this size.
void check_size(const Architecture& architecture, const ModelSettings& settings, Depth depth);

// Repeats the blocks to the given depth. Repeats of a node share its alpha and nothing else.
ModelSpec unroll(const Architecture& architecture, const ModelSettings& settings, Depth depth, int64_t vocabulary_size);
// At the size that the genotype's budget states.
ModelSpec unroll_at_budget(const Architecture& genotype, int64_t vocabulary_size);

// Throws unless the model has a position of its own for each of so many tokens.
void check_covers(const ModelSpec& spec, int64_t length);

// The same model with this many rounds of hashing, or for 0 with twice those of its training.
ModelSpec for_inference(ModelSpec spec, int rounds);

// Makes each mixture weigh families first, and then their members.
void group_into_families(ModelSpec& supernet);

}  // namespace revdarts
