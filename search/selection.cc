#include "search/selection.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/product.h"

namespace revdarts {
namespace {

struct Family {
  double weight = 0;
  int heaviest = 0;
};

Merits merits_from(const Mixture& mixture, const std::function<double(int number, const Family&)>& merit_of) {
  const std::vector<double> weights = mixture.weights();
  std::map<int, Family> families;
  for (int i = 0; i < mixture.size(); ++i) {
    if (!mixture.live()[i]) continue;
    Family& family = families.try_emplace(mixture.family(i), 0.0, i).first->second;
    family.weight += weights[i];
    if (weights[i] > weights[family.heaviest]) family.heaviest = i;
  }
  Merits merits(mixture.size(), kOutOfTheRace);
  for (const auto& [number, family] : families) {
    const double merit = families.size() == 1 ? 1 : merit_of(number, family);
    for (int i = 0; i < mixture.size(); ++i) {
      if (!mixture.live()[i] || mixture.family(i) != number) continue;
      const double share = i == family.heaviest || family.weight == 0 ? 1 : weights[i] / family.weight;
      merits[i] = merit - (std::abs(merit) * (1 - share));
    }
  }
  return merits;
}

}  // namespace

Merits merits_by_weight(const Mixture& mixture) {
  return merits_from(mixture, [](int /*number*/, const Family& family) { return family.weight; });
}

Merits merits_by_perturbation(Model& supernet, const std::string& node, const Probe& probe) {
  const Mixture& mixture = supernet.mixtures().at(node);
  const Mixture::Live live = mixture.live();
  kernels::forget_product_kernels();
  const double loss = probe();
  return merits_from(mixture, [&](int number, const Family& /*family*/) {
    Mixture::Live others = live;
    for (int i = 0; i < mixture.size(); ++i) others[i] = live[i] && mixture.family(i) != number;
    supernet.keep(node, others);
    const double rise = probe() - loss;
    supernet.keep(node, live);
    kernels::forget_product_kernels();
    return rise;
  });
}

SearchState first_state(const Architecture& space, const CostTable& costs) {
  SearchState state;
  *state.mutable_costs() = costs;
  for (const NodePlace place : choices_in(space)) state.add_node()->set_name(place.name());
  return state;
}

Picks leaders(const SearchState& state) {
  Picks picks(state.node_size());
  std::ranges::transform(state.node(), picks.begin(), &SearchState::Node::leader);
  return picks;
}

void set_leader(SearchState::Node& node, int candidate, int64_t step) {
  if (node.has_leader() && node.leader() == candidate) return;
  node.set_leader(candidate);
  node.set_since_step(step);
}

void update_leaders(SearchState& state, const Model& supernet, int64_t step) {
  std::vector<Merits> merits;
  for (const auto& node : state.node()) merits.push_back(merits_by_weight(supernet.mixtures().at(node.name())));
  const Picks picks = choose(merits, state.costs());
  for (int i = 0; i < state.node_size(); ++i) {
    SearchState::Node& node = *state.mutable_node(i);
    if (node.fixed()) continue;
    set_leader(node, picks[i], step);
    const double own = std::exchange(merits[i][picks[i]], 0);
    node.set_margin(own - std::ranges::max(merits[i]));
    const std::vector<double> weights = supernet.mixtures().at(node.name()).weights();
    node.mutable_weight()->Assign(weights.begin(), weights.end());
  }
}

bool budget_binds(const SearchState& state) {
  return std::ranges::any_of(state.node(), [](const auto& node) { return !node.fixed() && node.margin() < 0; });
}

}  // namespace revdarts
