#include "search/choice.h"

#include <algorithm>
#include <functional>

namespace revdarts {
namespace {

// What taking another candidate in one node would change.
struct Swap {
  double merit;
  double cost;
};

// Makes the swap that `worth` rates highest, if any is in the race.
bool make_best_swap(Picks& picks, const std::vector<Merits>& merits, const CostTable& costs,
                    const std::function<double(const Swap&)>& worth) {
  double best = kOutOfTheRace;
  std::pair<int, int> place;
  for (int node = 0; node < costs.node_size(); ++node) {
    const auto& cost = costs.node(node).cost();
    for (int other = 0; other < cost.size(); ++other) {
      if (merits[node][other] == kOutOfTheRace) continue;
      const double rating = worth({merits[node][other] - merits[node][picks[node]], cost[other] - cost[picks[node]]});
      if (rating <= best) continue;
      best = rating;
      place = {node, other};
    }
  }
  if (best == kOutOfTheRace) return false;
  picks[place.first] = place.second;
  return true;
}

}  // namespace

int best_of(const Merits& merits) { return static_cast<int>(std::ranges::max_element(merits) - merits.begin()); }

double cost_of(const Picks& picks, const CostTable& costs) {
  double sum = costs.base();
  for (int node = 0; node < costs.node_size(); ++node) sum += costs.node(node).cost(picks[node]);
  return sum;
}

Picks choose(const std::vector<Merits>& merits, const CostTable& costs) {
  Picks picks(merits.size());
  std::ranges::transform(merits, picks.begin(), best_of);
  const auto slack = [&] { return costs.limit() - cost_of(picks, costs); };
  const auto saves = [](const Swap& swap) { return swap.cost < 0 ? swap.merit / -swap.cost : kOutOfTheRace; };
  const auto gains = [&](const Swap& swap) {
    if (swap.merit > 0 && swap.cost <= slack()) return swap.merit;
    return kOutOfTheRace;
  };
  while (slack() < 0 && make_best_swap(picks, merits, costs, saves)) {
  }
  while (make_best_swap(picks, merits, costs, gains)) {
  }
  return picks;
}

Picks draw(const Architecture& space, const CostTable& costs, RandomKey key) {
  constexpr int64_t kRange = 1 << 30;
  const Picks uniform = random_picks(space, key);
  std::vector<Merits> merits;
  for (const NodePlace place : choices_in(space)) {
    Merits own(node_at(space, place).op_size());
    for (int64_t i = 0; i < std::ssize(own); ++i) own[i] = key.fold(place.name()).fold(i).below(kRange);
    own[uniform[merits.size()]] = kRange;
    merits.push_back(std::move(own));
  }
  return choose(merits, costs);
}

}  // namespace revdarts
