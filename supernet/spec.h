#pragma once

#include <cstdint>
#include <string>
#include <vector>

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

const ModelSpec::Stack& stack_of(const ModelSpec& spec, bool decoder);
ModelSpec::Stack& stack_of(ModelSpec& spec, bool decoder);
// Whether each of the model's stacks is the decoder.
std::vector<bool> stacks_in(const ModelSpec& spec);
// Of a node's weights, within its stack's.
std::string name_of(const ModelSpec::Stack& stack, int node);
// The same in full, as it starts their names: "decoder.3."
std::string prefix_of(const ModelSpec& spec, bool decoder, int node);

// How a stack's nodes fall into layers, and those into repeats of the architecture's block.
class Layers {
 public:
  Layers(const ModelDescription& description, bool decoder);

  int count() const { return static_cast<int>(starts_.size()) - 1; }
  // A layer's first node; for `count()`, the number of nodes.
  int start(int layer) const { return starts_[layer]; }
  int per_block() const { return per_block_; }
  int whole_blocks() const { return count() / per_block_; }
  // The first whole block in one of so many groups, as near equal as can be; for `groups`, their number.
  int first_block(int group, int groups) const { return group * whole_blocks() / groups; }

 private:
  int per_block_;
  std::vector<int> starts_{0};
};

// Gives the decoder an exit after each layer. Throws if it has but one, or no encoder.
void add_exits(ModelSpec& spec, const Architecture& architecture, bool separate);

// Makes each mixture weigh families first, and then their members.
void group_into_families(ModelSpec& supernet);

}  // namespace revdarts
