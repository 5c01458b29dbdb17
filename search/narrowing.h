#pragma once

#include <cstdint>

#include "search/selection.h"
#include "search/settings.pb.h"

namespace revdarts {

// Takes the supernet towards one genotype, so that alpha is judged in a network like the one that will be retrained:
//
//   | weights only | alpha learns; at even intervals every node drops its weaker half | nodes are fixed in turn |
//
// Dropping is P-DARTS's (Chen et al. 2019). A node never drops its leader, so the budget can always be met.
// This does whatever is due after `steps_done` steps, and updates the leaders.
void narrow(Model& supernet, SearchState& state, const SearchSettings& settings, int64_t steps_done,
            const Probe& probe);

// Brings all candidates back, for a search that has been given more steps.
void reopen(Model& supernet, SearchState& state);

// Makes each node run one candidate.
void keep_path(Model& supernet, const SearchState& state, const Picks& picks);

}  // namespace revdarts
