#pragma once

#include <functional>
#include <string>
#include <vector>

#include "search_spaces/architecture.pb.h"
#include "support/random.h"

namespace revdarts {

// Where a node is in its block. Indices start at 0; names, which users see, at 1.
struct NodePlace {
  bool decoder = false;
  int layer = 0;
  int node = 0;

  std::string name() const;
};

inline const char* stack_name(bool decoder) { return decoder ? "decoder" : "encoder"; }

inline bool is_language_model(const Architecture& architecture) { return architecture.encoder().layer().empty(); }

// The stream's splits in one stack: 1 on the residual backbone.
int splits_of(const Architecture& architecture, bool decoder);

const Architecture::Block& block_of(const Architecture& architecture, bool decoder);
const Architecture::Node& node_at(const Architecture& architecture, NodePlace place);
std::vector<NodePlace> places_in(const Architecture& architecture);

// The space that the settings describe, with every node spelled out. It is not yet validated.
Architecture expand_space(const SpaceSettings& settings);

// The nodes that have several candidates, in order.
std::vector<NodePlace> choices_in(const Architecture& space);

// The genotype that has the named operation in each of them, be it a candidate or not.
Architecture fix_choices(const Architecture& space, const std::function<std::string(NodePlace)>& operation);

// A genotype within its space: the index of a candidate for each of `choices_in`.
using Picks = std::vector<int>;

Architecture narrow_space(const Architecture& space, const Picks& picks);

Picks random_picks(const Architecture& space, RandomKey key);
Architecture random_genotype(const Architecture& space, RandomKey key);

// The standard pre-norm Transformer.
Architecture transformer_genotype(bool with_encoder = true);

// Attention and FFNs on two streams, with axial positions (Kitaev et al. 2020). The layers take these attentions in
// turn. LSH alone is slow to learn which positions are neighbours, so every other layer is local.
Architecture reformer_genotype(bool with_encoder,
                               const std::vector<std::string>& attentions = {"local_attention", "lsh_attention"});

// Self-attention and FFN in turn in every node with a choice: the yardstick for the size of a searched model.
Architecture reference_genotype(const Architecture& space);

}  // namespace revdarts
