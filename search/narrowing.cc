#include "search/narrowing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/product.h"

namespace revdarts {
namespace {

struct Due {
  int drop_stages = 0;
  int fixed_nodes = 0;
};

Due due_after(int64_t steps_done, const SearchSettings& settings, int nodes) {
  const double now = static_cast<double>(steps_done) / static_cast<double>(settings.training().steps());
  const double start = settings.weights_only();
  const double fixing = std::max(start, 1 - settings.fixing());
  const auto passed = [&](double from, double to, int parts) {
    return now >= to ? parts : static_cast<int>(std::floor(parts * std::max(0.0, now - from) / (to - from)));
  };
  const bool fixes = now >= fixing && (settings.fixing() > 0 || settings.selection() == SearchSettings::PERTURBATION);
  return {.drop_stages =
              now <= start ? 0 : std::min(settings.drop_stages(), passed(start, fixing, settings.drop_stages() + 1)),
          .fixed_nodes = fixes ? 1 + passed(fixing, 1, nodes - 1) : 0};
}

void keep_one(Model& supernet, const std::string& node, int candidate) {
  Mixture::Live live(supernet.mixtures().at(node).size());
  live[candidate] = true;
  supernet.keep(node, live);
}

void drop_weaker_half(Model& supernet, const SearchState::Node& node) {
  const Mixture& mixture = supernet.mixtures().at(node.name());
  const int64_t count = std::ranges::count(mixture.live(), true);
  if (count <= 2) return;
  Merits merits = merits_by_weight(mixture);
  merits[node.leader()] = std::numeric_limits<double>::infinity();
  std::vector<int> ranked(mixture.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, std::greater(), [&](int candidate) { return merits[candidate]; });
  Mixture::Live live(mixture.size());
  for (int64_t rank = 0; rank < (count + 1) / 2; ++rank) live[ranked[rank]] = true;
  supernet.keep(node.name(), live);
}

// It may spend what the other nodes' leaders leave of the budget.
int most_missed(Model& supernet, const SearchState& state, int node, const Probe& probe) {
  Merits merits = merits_by_perturbation(supernet, state.node(node).name(), probe);
  Picks picks = leaders(state);
  for (int candidate = 0; candidate < std::ssize(merits); ++candidate) {
    picks[node] = candidate;
    const bool too_dear = cost_of(picks, state.costs()) > state.costs().limit();
    if (too_dear && candidate != state.node(node).leader()) merits[candidate] = kOutOfTheRace;
  }
  return best_of(merits);
}

// The clearest choice is made first; the close ones then get the most tuning.
void fix_next_node(Model& supernet, SearchState& state, const SearchSettings& settings, int64_t steps_done,
                   const Probe& probe) {
  Merits margins;
  for (const auto& node : state.node()) margins.push_back(node.fixed() ? kOutOfTheRace : node.margin());
  const int index = best_of(margins);
  SearchState::Node& node = *state.mutable_node(index);
  if (settings.selection() == SearchSettings::PERTURBATION) {
    set_leader(node, most_missed(supernet, state, index, probe), steps_done);
  }
  node.set_fixed(true);
  keep_one(supernet, node.name(), node.leader());
  kernels::forget_product_kernels();
}

}  // namespace

void narrow(Model& supernet, SearchState& state, const SearchSettings& settings, int64_t steps_done,
            const Probe& probe) {
  const Due due = due_after(steps_done, settings, state.node_size());
  update_leaders(state, supernet, steps_done);
  for (; state.drop_stages_done() < due.drop_stages; state.set_drop_stages_done(state.drop_stages_done() + 1)) {
    for (const auto& node : state.node()) drop_weaker_half(supernet, node);
    kernels::forget_product_kernels();
    update_leaders(state, supernet, steps_done);
  }
  while (std::ranges::count_if(state.node(), &SearchState::Node::fixed) < due.fixed_nodes) {
    fix_next_node(supernet, state, settings, steps_done, probe);
    update_leaders(state, supernet, steps_done);
  }
}

void reopen(Model& supernet, SearchState& state) {
  state.clear_drop_stages_done();
  for (SearchState::Node& node : *state.mutable_node()) {
    node.clear_fixed();
    supernet.keep(node.name(), Mixture::Live(supernet.mixtures().at(node.name()).size(), true));
  }
}

void keep_path(Model& supernet, const SearchState& state, const Picks& picks) {
  for (int i = 0; i < state.node_size(); ++i) keep_one(supernet, state.node(i).name(), picks[i]);
}

}  // namespace revdarts
