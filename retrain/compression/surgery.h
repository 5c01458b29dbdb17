#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "retrain/compression/draft.h"

// Changes to a model's structure. None of them measures anything.
namespace revdarts {

// Cuts the stack's blocks into as many groups as it is to have blocks, and keeps one of each: the first, or with a key
// a random one. A decoder that is cut loses its exits. Throws if it has fewer layers, or would be left without
// cross-attention.
void keep_layers(Draft& draft, bool decoder, int layers, std::optional<RandomKey> key);

// Every repeat of the block takes the nodes of the first.
void share_blocks(Draft& draft);

// Returns how many nodes it changed.
int localize_attention(Draft& draft, int layers, int reach);

// The best table of this rank, where a token counts as often as the corpus has it.
void lower_rank(Draft& draft, int rank, const Corpus& corpus);

// `kept` is as for Vocabulary::trimmed.
void trim_vocabulary(Draft& draft, const Tokens& kept);

void remove_nodes(Draft& draft, const NodeGroup& group);
// Whether the decoder would still see the source without them.
bool can_remove(const Draft& draft, const NodeGroup& group);

// Keeps these of the operation's heads or channels, which must be in order.
void keep_units(Draft& draft, const NodeGroup& group, const std::vector<int64_t>& kept);

}  // namespace revdarts
