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

const Architecture::Block& block_of(const Architecture& architecture, bool decoder);
const Architecture::Node& node_at(const Architecture& architecture, NodePlace place);
std::vector<NodePlace> places_in(const Architecture& architecture);

// The space that the settings describe, with every node spelled out. It is not yet validated.
Architecture expand_space(const SpaceSettings& settings);

// The genotype that keeps, in each node with a choice, the candidate with the index that `choose` returns.
Architecture narrow_space(const Architecture& space, const std::function<int(NodePlace)>& choose);

Architecture random_genotype(const Architecture& space, RandomKey key);

// The standard pre-norm Transformer.
Architecture transformer_genotype();

// Self-attention and FFN in turn in every node with a choice: the yardstick for the size of a searched model.
Architecture reference_genotype(const Architecture& space);

}  // namespace revdarts
