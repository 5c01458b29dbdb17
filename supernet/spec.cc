#include "supernet/spec.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "search_spaces/space.h"
#include "supernet/operations/registry.h"
#include "support/error.h"

namespace revdarts {
namespace {

int splits_of(const Architecture& architecture, bool decoder) {
  return architecture.backbone() == Architecture::REVERSIBLE ? block_of(architecture, decoder).layer(0).node_size() : 1;
}

int scaled(int width, double ratio) { return std::max(1, static_cast<int>(std::lround(width * ratio))); }

ModelSpec::Stack unroll_stack(const Architecture& architecture, const ModelSettings& settings, bool decoder,
                              int layers) {
  const Architecture::Block& block = block_of(architecture, decoder);
  ModelSpec::Stack stack;
  stack.set_splits(splits_of(architecture, decoder));
  const int width = settings.width() / stack.splits();
  for (int i = 0; i < layers; ++i) {
    const int layer = i % block.layer_size();
    for (int k = 0; k < block.layer(layer).node_size(); ++k) {
      const NodePlace place{decoder, layer, k};
      ModelSpec::Node& node = *stack.add_node();
      *node.mutable_op() = node_at(architecture, place).op();
      if (node.op_size() > 1) node.set_mixture(place.name());
      node.set_heads(settings.heads());
      node.set_inner_width(scaled(width / settings.heads(), settings.inner_ratio()) * settings.heads());
      node.set_ffn_width(scaled(width, settings.ffn_ratio()));
    }
  }
  return stack;
}

}  // namespace

int width_multiple(const Architecture& architecture, int heads) {
  return std::lcm(splits_of(architecture, /*decoder=*/false), splits_of(architecture, /*decoder=*/true)) * heads;
}

void check_size(const Architecture& architecture, const ModelSettings& settings, Depth depth) {
  const int multiple = width_multiple(architecture, settings.heads());
  if (const int width = settings.width(); width % multiple != 0) {
    const int below = width / multiple * multiple;
    const std::string splits = architecture.backbone() == Architecture::REVERSIBLE
                                   ? fmt::format("{} encoder and {} decoder splits, each of ",
                                                 splits_of(architecture, false), splits_of(architecture, true))
                                   : "";
    throw UsageError("a width of {} cannot be cut into {}{} heads. Use a multiple of {}, such as {}{}", width, splits,
                     settings.heads(), multiple, below > 0 ? fmt::format("{} or ", below) : "", below + multiple);
  }
  for (const NodePlace place : places_in(architecture)) {
    if (!std::ranges::all_of(node_at(architecture, place).op(), reads_memory)) continue;
    if (place.layer < depth.decoder) return;
    throw UsageError("a decoder of {} layers would never see the source: its first cross-attention is in layer {}",
                     depth.decoder, place.layer + 1);
  }
}

ModelSpec unroll(const Architecture& architecture, const ModelSettings& settings, Depth depth,
                 int64_t vocabulary_size) {
  check_size(architecture, settings, depth);
  ModelSpec spec;
  spec.set_vocabulary_size(static_cast<int32_t>(vocabulary_size));
  spec.set_width(settings.width());
  spec.set_embedding(settings.embedding());
  spec.set_pooling(architecture.pooling());
  spec.set_norm(architecture.norm());
  *spec.mutable_encoder() = unroll_stack(architecture, settings, /*decoder=*/false, depth.encoder);
  *spec.mutable_decoder() = unroll_stack(architecture, settings, /*decoder=*/true, depth.decoder);
  return spec;
}

ModelSpec unroll_at_budget(const Architecture& genotype, int64_t vocabulary_size) {
  const Budget& budget = genotype.budget();
  return unroll(genotype, budget.model(), {budget.encoder_layers(), budget.decoder_layers()}, vocabulary_size);
}

void group_into_families(ModelSpec& supernet) {
  for (ModelSpec::Stack* stack : {supernet.mutable_encoder(), supernet.mutable_decoder()}) {
    for (ModelSpec::Node& node : *stack->mutable_node()) {
      if (!node.has_mixture()) continue;
      std::map<std::string, int> numbers;
      for (const std::string& name : node.op()) {
        node.add_family(numbers.try_emplace(family_of(name), numbers.size()).first->second);
      }
    }
  }
}

}  // namespace revdarts
