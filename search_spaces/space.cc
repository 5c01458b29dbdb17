#include "search_spaces/space.h"

#include <fmt/format.h>

namespace revdarts {
namespace {

constexpr const char* kCrossAttention = "cross_attention";

Architecture::Node& mutable_node_at(Architecture& architecture, NodePlace place) {
  auto* block = place.decoder ? architecture.mutable_decoder() : architecture.mutable_encoder();
  return *block->mutable_layer(place.layer)->mutable_node(place.node);
}

Architecture::Block open_block(int layers, int nodes, bool ends_in_cross_attention) {
  Architecture::Block block;
  for (int i = 0; i < layers; ++i) {
    Architecture::Layer& layer = *block.add_layer();
    for (int k = 0; k < nodes; ++k) layer.add_node();
    if (ends_in_cross_attention) layer.mutable_node(nodes - 1)->add_op(kCrossAttention);
  }
  return block;
}

// A layer for each attention, with an FFN after it. With an encoder, the decoder has cross-attention between the two.
Architecture attention_and_ffn(SpaceSettings settings, bool with_encoder, const std::vector<std::string>& attentions) {
  const auto fill = [](Architecture::Block& block, const std::vector<std::string>& names) {
    Architecture::Layer& layer = *block.add_layer();
    for (const std::string& name : names) layer.add_node()->add_op(name);
  };
  settings.set_encoder_splits(0);
  for (const std::string& attention : attentions) {
    fill(with_encoder ? *settings.mutable_encoder() : *settings.mutable_decoder(), {attention, "ffn"});
    if (with_encoder) fill(*settings.mutable_decoder(), {attention, kCrossAttention, "ffn"});
  }
  return expand_space(settings);
}

}  // namespace

std::string NodePlace::name() const { return fmt::format("{}.{}.{}", stack_name(decoder), layer + 1, node + 1); }

int splits_of(const Architecture& architecture, bool decoder) {
  const Architecture::Block& block = block_of(architecture, decoder);
  if (architecture.backbone() == Architecture::RESIDUAL || block.layer().empty()) return 1;
  return architecture.backbone() == Architecture::TWO_STREAM ? 2 : block.layer(0).node_size();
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
  space.set_positions(settings.positions());
  const int layers = settings.block_layers();
  const bool encodes = settings.has_encoder() || settings.encoder_splits() > 0;
  if (encodes) {
    *space.mutable_encoder() = settings.has_encoder()
                                   ? settings.encoder()
                                   : open_block(layers, settings.encoder_splits(), /*ends_in_cross_attention=*/false);
  }
  *space.mutable_decoder() =
      settings.has_decoder() ? settings.decoder() : open_block(layers, settings.decoder_splits(), encodes);
  for (const NodePlace place : places_in(space)) {
    Architecture::Node& node = mutable_node_at(space, place);
    if (!node.op().empty()) continue;
    for (const std::string& name : place.decoder ? settings.decoder_ops() : settings.encoder_ops()) {
      if (encodes || name != kCrossAttention) node.add_op(name);
    }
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

Architecture transformer_genotype(bool with_encoder) {
  SpaceSettings settings;
  settings.set_backbone(Architecture::RESIDUAL);
  return attention_and_ffn(settings, with_encoder, {"self_attention"});
}

Architecture reformer_genotype(bool with_encoder, const std::vector<std::string>& attentions) {
  SpaceSettings settings;
  settings.set_backbone(Architecture::TWO_STREAM);
  settings.set_positions(Architecture::AXIAL);
  return attention_and_ffn(settings, with_encoder, attentions);
}

Architecture reference_genotype(const Architecture& space) {
  int turn = 0;
  return fix_choices(space, [&](NodePlace) { return turn++ % 2 == 0 ? "self_attention" : "ffn"; });
}

}  // namespace revdarts
