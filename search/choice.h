#pragma once

#include <limits>
#include <vector>

#include "search/state.pb.h"
#include "search_spaces/space.h"

// Choosing one candidate in each node, within a budget.
namespace revdarts {

// Of one node's candidates. Higher is better.
using Merits = std::vector<double>;
constexpr double kOutOfTheRace = -std::numeric_limits<double>::infinity();

int best_of(const Merits& merits);

double cost_of(const Picks& picks, const CostTable& costs);

// Each node's best, if the budget allows. Otherwise it makes the swaps that lose least merit for what they save, and
// then spends what is left over. The result is within the budget if any choice of racing candidates is.
Picks choose(const std::vector<Merits>& merits, const CostTable& costs);

// Uniform without a budget. A draw that is over it is brought within it, by random merits.
Picks draw(const Architecture& space, const CostTable& costs, RandomKey key);

}  // namespace revdarts
