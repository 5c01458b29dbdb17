#include "retrain/depth_plan.h"

#include <algorithm>
#include <numeric>

#include "search_spaces/space.h"
#include "supernet/spec.h"

namespace revdarts {
namespace {

double skip_chance(const DepthSettings& settings, int node, int nodes) { return settings.skip() * (node + 1) / nodes; }

// A partial block at the end stays in its place.
std::vector<int> layer_order(const Layers& layers, int groups, RandomKey key) {
  std::vector<int> order(layers.count());
  std::iota(order.begin(), order.end(), 0);
  for (int group = 0; group < groups; ++group) {
    const int first = layers.first_block(group, groups);
    std::vector<int> blocks(layers.first_block(group + 1, groups) - first);
    std::iota(blocks.begin(), blocks.end(), first);
    shuffle(blocks, key.fold(group));
    for (int i = 0; i < std::ssize(blocks); ++i) {
      const auto place = order.begin() + (int64_t{first + i} * layers.per_block());
      std::iota(place, place + layers.per_block(), blocks[i] * layers.per_block());
    }
  }
  return order;
}

}  // namespace

void scale_for_skipping(ModelSpec& spec, const DepthSettings& settings) {
  if (settings.skip() == 0) return;
  for (const bool decoder : stacks_in(spec)) {
    ModelSpec::Stack& stack = stack_of(spec, decoder);
    for (int i = 0; i < stack.node_size(); ++i)
      stack.mutable_node(i)->set_scale(1 - skip_chance(settings, i, stack.node_size()));
  }
}

Plan plan_depth(const ModelDescription& description, const DepthSettings& settings, bool skips, RandomKey key) {
  Plan plan;
  for (const bool decoder : stacks_in(description.spec())) {
    const Layers layers(description, decoder);
    const RandomKey own = key.fold(stack_name(decoder));
    const int groups = decoder && settings.decoder_groups() > 0 ? settings.decoder_groups() : settings.groups();
    for (const int layer : layer_order(layers, groups, own.fold("order"))) {
      const bool dropped = own.fold("layer").fold(layer).chance(settings.layer_dropout());
      for (int node = layers.start(layer); node < layers.start(layer + 1); ++node) {
        const double p = skips ? skip_chance(settings, node, layers.start(layers.count())) : 0;
        plan.of(decoder).steps.push_back({node, dropped || own.fold("node").fold(node).chance(p) ? 0 : 1 / (1 - p)});
      }
    }
  }
  return plan;
}

}  // namespace revdarts
