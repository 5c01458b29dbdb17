#include "search_spaces/space.h"

#include <fmt/format.h>

namespace revdarts {
namespace {

Architecture::Node& mutable_node_at(Architecture& architecture, NodePlace place) {
  auto* block = place.decoder ? architecture.mutable_decoder() : architecture.mutable_encoder();
  return *block->mutable_layer(place.layer)->mutable_node(place.node);
}

Architecture::Block open_block(int layers, int nodes, bool decoder) {
  Architecture::Block block;
  for (int i = 0; i < layers; ++i) {
    Architecture::Layer& layer = *block.add_layer();
    for (int k = 0; k < nodes; ++k) layer.add_node();
    if (decoder) layer.mutable_node(nodes - 1)->add_op("cross_attention");
  }
  return block;
}

}  // namespace

std::string NodePlace::name() const {
  return fmt::format("{}.{}.{}", decoder ? "decoder" : "encoder", layer + 1, node + 1);
}

const Architecture::Block& block_of(const Architecture& architecture, bool decoder) {
  return decoder ? architecture.decoder() : architecture.encoder();
}

const Architecture::Node& node_at(const Architecture& architecture, NodePlace place) {
  return block_of(architecture, place.decoder).layer(place.layer).node(place.node);
}

std::vector<NodePlace> places_in(const Architecture& architecture) {
  std::vector<NodePlace> places;
  for (const bool decoder : {false, true}) {
    const Architecture::Block& block = block_of(architecture, decoder);
    for (int layer = 0; layer < block.layer_size(); ++layer) {
      for (int node = 0; node < block.layer(layer).node_size(); ++node) places.push_back({decoder, layer, node});
    }
  }
  return places;
}

Architecture expand_space(const SpaceSettings& settings) {
  Architecture space;
  space.set_version(space.version());
  space.set_backbone(settings.backbone());
  space.set_pooling(settings.pooling());
  space.set_norm(settings.norm());
  const int layers = settings.block_layers();
  *space.mutable_encoder() =
      settings.has_encoder() ? settings.encoder() : open_block(layers, settings.encoder_splits(), /*decoder=*/false);
  *space.mutable_decoder() =
      settings.has_decoder() ? settings.decoder() : open_block(layers, settings.decoder_splits(), /*decoder=*/true);
  for (const NodePlace place : places_in(space)) {
    Architecture::Node& node = mutable_node_at(space, place);
    if (node.op().empty()) *node.mutable_op() = place.decoder ? settings.decoder_ops() : settings.encoder_ops();
  }
  return space;
}

std::vector<NodePlace> choices_in(const Architecture& space) {
  std::vector<NodePlace> places = places_in(space);
  std::erase_if(places, [&](NodePlace place) { return node_at(space, place).op_size() == 1; });
  return places;
}

Architecture fix_choices(const Architecture& space, const std::function<std::string(NodePlace)>& operation) {
  Architecture genotype = space;
  for (const NodePlace place : choices_in(space)) {
    Architecture::Node& node = mutable_node_at(genotype, place);
    node.clear_op();
    node.add_op(operation(place));
  }
  return genotype;
}

Architecture narrow_space(const Architecture& space, const Picks& picks) {
  auto pick = picks.begin();
  return fix_choices(space, [&](NodePlace place) { return node_at(space, place).op(*pick++); });
}

Picks random_picks(const Architecture& space, RandomKey key) {
  Picks picks;
  for (const NodePlace place : choices_in(space)) {
    picks.push_back(static_cast<int>(key.fold(place.name()).below(node_at(space, place).op_size())));
  }
  return picks;
}

Architecture random_genotype(const Architecture& space, RandomKey key) {
  return narrow_space(space, random_picks(space, key));
}

Architecture transformer_genotype() {
  SpaceSettings settings;
  settings.set_backbone(Architecture::RESIDUAL);
  Architecture::Layer& encoder = *settings.mutable_encoder()->add_layer();
  for (const char* name : {"self_attention", "ffn"}) encoder.add_node()->add_op(name);
  Architecture::Layer& decoder = *settings.mutable_decoder()->add_layer();
  for (const char* name : {"self_attention", "cross_attention", "ffn"}) decoder.add_node()->add_op(name);
  return expand_space(settings);
}

Architecture reference_genotype(const Architecture& space) {
  int turn = 0;
  return fix_choices(space, [&](NodePlace) { return turn++ % 2 == 0 ? "self_attention" : "ffn"; });
}

}  // namespace revdarts
