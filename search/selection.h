#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "search/choice.h"
#include "supernet/model.h"

// Which candidate of a node is the best. A family's merit goes to its heaviest member; the others have less, by their
// share of its weight.
namespace revdarts {

// The supernet's loss as it stands, on the same pairs at every call.
using Probe = std::function<double()>;

// A family's merit is its weight.
Merits merits_by_weight(const Mixture& mixture);

// A family's merit is how far the loss rises without it (DARTS-PT: Wang et al. 2021).
Merits merits_by_perturbation(Model& supernet, const std::string& node, const Probe& probe);

// The state before the first step. Call `update_leaders` next.
SearchState first_state(const Architecture& space, const CostTable& costs);

Picks leaders(const SearchState& state);
void set_leader(SearchState::Node& node, int candidate, int64_t step);

// Makes the heaviest candidates that the budget allows the leaders of the nodes that are not fixed.
void update_leaders(SearchState& state, const Model& supernet, int64_t step);

// Whether the budget keeps a node's heaviest candidate from leading it.
bool budget_binds(const SearchState& state);

}  // namespace revdarts
