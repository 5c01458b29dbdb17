#pragma once

#include <cstdint>

#include "data/batches.h"
#include "search/settings.pb.h"
#include "supernet/spec.h"
#include "training/loop.h"

namespace revdarts {

// Weights, gradients and Adam's two moments.
constexpr int kSearchCopies = 4;

// Throws unless the space has a choice to make, and every node of it is in the supernet.
void check_searchable(const Architecture& space, const ModelSettings& model, const SearchSettings& settings);

// The training pairs in two disjoint parts.
struct SearchBatches {
  BatchSequence weights;
  BatchSequence alpha;
};
SearchBatches split_for_search(const Corpus& corpus, const SearchSettings& settings, RandomKey key);

Outcome search(const Run& run, const SearchSettings& settings, const StopRequest& stop);

Leaders read_leaders(const Hdf5Reader& checkpoint);

}  // namespace revdarts
