#include "search/budget.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "inference/latency.h"
#include "search/choice.h"
#include "search/selection.h"
#include "supernet/spec.h"
#include "support/integers.h"
#include "support/progress.h"

namespace revdarts {
namespace {

// The same model takes more or less time from one minute to the next, so a search aims below its limit.
constexpr double kTimeHeadroom = 0.85;

// How many of the model's nodes are this one of its block.
int repeats(const Architecture& space, NodePlace place) {
  const int layers = place.decoder ? space.budget().decoder_layers() : space.budget().encoder_layers();
  const int block = block_of(space, place.decoder).layer_size();
  return divide_up(std::max(0, layers - place.layer), block);
}

// What one node with this operation adds to a model whose choices are all zero. Measuring it in every node of a stack
// at once lifts it above the noise of a clock.
double cost_of_one(const Architecture& space, bool decoder, const std::string& name, const CostMeter& meter,
                   double base) {
  int count = 0;
  const Architecture filled = fix_choices(space, [&](NodePlace place) {
    if (place.decoder != decoder) return std::string("zero");
    count += repeats(space, place);
    return name;
  });
  return count == 0 ? 0 : std::max(0.0, meter.cost(filled) - base) / count;
}

void refuse_if_impossible(const Architecture& space, const CostTable& costs) {
  double least = costs.base();
  for (const CostTable::Node& node : costs.node()) least += std::ranges::min(node.cost());
  if (least <= costs.limit()) return;
  const Budget& budget = space.budget();
  const bool timed = budget.limit().has_milliseconds();
  throw UsageError(
      "no genotype of this space meets a budget of {} at width {} with {} + {} layers. The smallest that can be met is "
      "{}. Raise the budget, or lower --width, retrain.layers or model.embedding",
      timed ? fmt::format("{} ms", budget.limit().milliseconds())
            : fmt::format("{} parameters", budget.limit().parameters()),
      budget.model().width(), budget.encoder_layers(), budget.decoder_layers(),
      timed ? fmt::format("about {:.1f} ms", least / kTimeHeadroom) : fmt::format("{:.0f}", least));
}

}  // namespace

double CostMeter::cost(const Architecture& genotype) const {
  const ModelSpec spec = unroll_at_budget(genotype, vocabulary_size);
  const Limit& limit = genotype.budget().limit();
  if (!limit.has_milliseconds()) return static_cast<double>(count_parameters(spec));
  Model model(for_inference(spec, decoding.rounds()), path);
  model.allocate();
  model.initialize({});
  return latency_milliseconds(model, {limit.sentence_tokens(), decoding});
}

CostTable tabulate_costs(const Architecture& space, const CostMeter& meter) {
  CostTable costs;
  if (!space.has_budget()) return costs;
  const Limit& limit = space.budget().limit();
  if (limit.has_milliseconds()) log("timing each operation on this machine");
  costs.set_limit(limit.has_milliseconds() ? kTimeHeadroom * limit.milliseconds()
                                           : static_cast<double>(limit.parameters()));
  costs.set_base(meter.cost(fix_choices(space, [](NodePlace) { return "zero"; })));
  std::map<std::pair<bool, std::string>, double> known;
  for (const NodePlace place : choices_in(space)) {
    CostTable::Node& node = *costs.add_node();
    for (const std::string& name : node_at(space, place).op()) {
      const auto [entry, is_new] = known.try_emplace({place.decoder, name});
      if (is_new) entry->second = cost_of_one(space, place.decoder, name, meter, costs.base());
      node.add_cost(entry->second * repeats(space, place));
    }
  }
  refuse_if_impossible(space, costs);
  return costs;
}

Tensor relative_expected_cost(const Model& supernet, const SearchState& state) {
  Tensor expected = at::zeros({}, supernet.alphas().values().options());
  double spread = 0;
  for (int i = 0; i < state.node_size(); ++i) {
    const auto& cost = state.costs().node(i).cost();
    const Tensor weights = supernet.mixtures().at(state.node(i).name()).log_weights().exp();
    expected = expected + weights.dot(at::tensor(std::vector(cost.begin(), cost.end()), weights.options()));
    spread += std::ranges::max(cost) - std::ranges::min(cost);
  }
  return expected / spread;
}

void confirm_budget(const Architecture& space, SearchState& state, const CostMeter& meter, int64_t step) {
  if (!space.budget().limit().has_milliseconds()) return;
  std::vector<Merits> merits;
  for (const SearchState::Node& node : state.node()) {
    merits.emplace_back(node.weight().begin(), node.weight().end())[node.leader()] += 1;
  }
  Picks picks = leaders(state);
  double measured = meter.cost(narrow_space(space, picks));
  for (CostTable tighter = state.costs(); measured > state.costs().limit();) {
    tighter.set_limit(cost_of(picks, tighter) * state.costs().limit() / measured);
    const Picks cheaper = choose(merits, tighter);
    if (cost_of(cheaper, tighter) >= cost_of(picks, tighter)) break;
    picks = cheaper;
    measured = meter.cost(narrow_space(space, picks));
  }
  for (int i = 0; i < state.node_size(); ++i) set_leader(*state.mutable_node(i), picks[i], step);
  const double limit = space.budget().limit().milliseconds();
  if (measured > limit) {
    throw Error(
        "the cheapest genotype now takes {:.1f} ms, and the budget is {}: the machine is busier than when the search "
        "began. Run the same command again when it is quiet",
        measured, limit);
  }
  log("search: the genotype takes {:.1f} ms of its {}", measured, limit);
}

}  // namespace revdarts
