#pragma once

#include <cstdint>

#include "data/batches.h"
#include "search/budget.h"
#include "search/settings.pb.h"
#include "supernet/spec.h"
#include "training/loop.h"

namespace revdarts {

// Weights, gradients and Adam's two moments; for the second order, also the weights to come back to.
inline int search_copies(const SearchSettings& settings) { return 3 + settings.order(); }

// Throws unless the space has a choice to make, and every node of it is in the supernet.
void check_searchable(const Architecture& space, const ModelSettings& model, const SearchSettings& settings);

ModelSpec supernet_of(const Architecture& space, const ModelSettings& model, const SearchSettings& settings,
                      int64_t vocabulary_size);

// The training pairs in two disjoint parts.
struct SearchBatches {
  BatchSequence weights;
  BatchSequence alpha;
  BatchSequence probes;  // alpha's pairs again
};
SearchBatches split_for_search(const Corpus& corpus, const SearchSettings& settings, RandomKey key);

// What a search needs for its space's budget. A resumed one takes the table from its checkpoint instead.
struct Costs {
  CostMeter meter;
  CostTable table;
};

Outcome search(const Run& run, const SearchSettings& settings, const Costs& costs, const StopRequest& stop);

SearchState read_search_state(const Hdf5Reader& checkpoint, const Architecture& space);

}  // namespace revdarts
