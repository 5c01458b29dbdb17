#include "search/selection.h"

#include <algorithm>
#include <functional>

#include "search_spaces/space.h"

namespace revdarts {
namespace {

Standing standing_at(const Architecture& space, const Model& supernet, NodePlace place) {
  const auto& candidates = node_at(space, place).op();
  Standing standing{
      place.name(), {candidates.begin(), candidates.end()}, supernet.mixtures().at(place.name()).weights()};
  standing.leader = static_cast<int>(std::ranges::max_element(standing.weights) - standing.weights.begin());
  std::vector<double> ranked = standing.weights;
  std::ranges::sort(ranked, std::greater());
  standing.margin = ranked[0] - ranked[1];
  return standing;
}

}  // namespace

std::vector<Standing> standings(const Architecture& space, const Model& supernet) {
  std::vector<Standing> result;
  for (const NodePlace place : places_in(space)) {
    if (node_at(space, place).op_size() > 1) result.push_back(standing_at(space, supernet, place));
  }
  return result;
}

Architecture select_genotype(const Architecture& space, const Model& supernet) {
  return narrow_space(space, [&](NodePlace place) { return standing_at(space, supernet, place).leader; });
}

void update_leaders(Leaders& leaders, const std::vector<Standing>& now, int64_t step) {
  for (int i = 0; i < std::ssize(now); ++i) {
    Leaders::Node& node = i < leaders.node_size() ? *leaders.mutable_node(i) : *leaders.add_node();
    if (node.has_candidate() && node.candidate() == now[i].leader) continue;
    node.set_name(now[i].node);
    node.set_candidate(now[i].leader);
    node.set_since_step(step);
  }
}

}  // namespace revdarts
