#include "supernet/spec.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "search_spaces/space.h"
#include "supernet/operations/registry.h"
#include "support/error.h"
#include "support/integers.h"

namespace revdarts {
namespace {

// How many parts the model's width is cut into.
int parts_of(const Architecture& architecture, bool decoder) {
  return architecture.backbone() == Architecture::TWO_STREAM ? 1 : splits_of(architecture, decoder);
}

ModelSpec::Hashing hashing_of(const ModelSettings& settings) {
  constexpr int kMostInOneFactor = 64;
  ModelSpec::Hashing hashing;
  hashing.set_rounds(settings.rounds());
  int buckets = settings.buckets() > 0 ? settings.buckets() : divide_up(2 * settings.length(), settings.chunk());
  if (buckets > kMostInOneFactor) {
    hashing.add_bucket_factor(static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::sqrt(buckets)))));
    buckets = divide_up(buckets, hashing.bucket_factor(0));
  }
  if (buckets > 1) hashing.add_bucket_factor(buckets + (buckets % 2));
  return hashing;
}

ModelSpec::Axial axial_shape(const ModelSettings& settings) {
  const int length = std::max(1, settings.length());
  const int rows = settings.axial_rows();
  const int needed = rows > 0 ? divide_up(length, rows) : static_cast<int>(std::ceil(std::sqrt(length)));
  ModelSpec::Axial shape;
  shape.set_columns(settings.axial_columns() > 0 ? settings.axial_columns() : needed);
  shape.set_rows(rows > 0 ? rows : divide_up(length, shape.columns()));
  return shape;
}

int scaled(int width, double ratio) { return std::max(1, static_cast<int>(std::lround(width * ratio))); }

ModelSpec::Stack unroll_stack(const Architecture& architecture, const ModelSettings& settings, bool decoder,
                              int layers) {
  const Architecture::Block& block = block_of(architecture, decoder);
  ModelSpec::Stack stack;
  stack.set_splits(splits_of(architecture, decoder));
  const int width = settings.width() / parts_of(architecture, decoder);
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
  return std::lcm(parts_of(architecture, /*decoder=*/false), parts_of(architecture, /*decoder=*/true)) * heads;
}

void check_size(const Architecture& architecture, const ModelSettings& settings, Depth depth) {
  const int multiple = width_multiple(architecture, settings.heads());
  if (const int width = settings.width(); width % multiple != 0) {
    const int below = width / multiple * multiple;
    std::string splits;
    if (architecture.backbone() == Architecture::REVERSIBLE) {
      if (!is_language_model(architecture)) splits = fmt::format("{} encoder and ", splits_of(architecture, false));
      splits += fmt::format("{} decoder splits, each of ", splits_of(architecture, true));
    }
    throw UsageError("a width of {} cannot be cut into {}{} heads. Use a multiple of {}, such as {}{}", width, splits,
                     settings.heads(), multiple, below > 0 ? fmt::format("{} or ", below) : "", below + multiple);
  }
  if (architecture.positions() == Architecture::AXIAL && settings.embedding() < 2) {
    throw UsageError("axial positions need a channel for the row and one for the column. Raise model.embedding");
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
  spec.set_two_stream(architecture.backbone() == Architecture::TWO_STREAM);
  spec.set_chunk(settings.chunk());
  spec.set_ffn_chunk(settings.ffn_chunk());
  *spec.mutable_hashing() = hashing_of(settings);
  if (architecture.positions() == Architecture::AXIAL) *spec.mutable_axial() = axial_shape(settings);
  if (!is_language_model(architecture)) {
    *spec.mutable_encoder() = unroll_stack(architecture, settings, /*decoder=*/false, depth.encoder);
  }
  *spec.mutable_decoder() = unroll_stack(architecture, settings, /*decoder=*/true, depth.decoder);
  return spec;
}

ModelSpec unroll_at_budget(const Architecture& genotype, int64_t vocabulary_size) {
  const Budget& budget = genotype.budget();
  return unroll(genotype, budget.model(), {budget.encoder_layers(), budget.decoder_layers()}, vocabulary_size);
}

void check_covers(const ModelSpec& spec, int64_t length) {
  const ModelSpec::Axial& shape = spec.axial();
  if (!spec.has_axial() || int64_t{shape.rows()} * shape.columns() >= length) return;
  throw UsageError(
      "axial positions of {} rows and {} columns cannot cover a length of {}. Raise model.axial_rows, "
      "model.axial_columns or model.length, or shorten the sequences",
      shape.rows(), shape.columns(), length);
}

ModelSpec for_inference(ModelSpec spec, int rounds) {
  spec.mutable_hashing()->set_rounds(rounds > 0 ? rounds : 2 * spec.hashing().rounds());
  return spec;
}

const ModelSpec::Stack& stack_of(const ModelSpec& spec, bool decoder) {
  return decoder ? spec.decoder() : spec.encoder();
}

ModelSpec::Stack& stack_of(ModelSpec& spec, bool decoder) {
  return decoder ? *spec.mutable_decoder() : *spec.mutable_encoder();
}

std::vector<bool> stacks_in(const ModelSpec& spec) {
  return spec.has_encoder() ? std::vector{false, true} : std::vector{true};
}

std::string name_of(const ModelSpec::Stack& stack, int node) {
  return stack.node(node).has_name() ? stack.node(node).name() : std::to_string(node);
}

std::string prefix_of(const ModelSpec& spec, bool decoder, int node) {
  return fmt::format("{}.{}.", stack_name(decoder), name_of(stack_of(spec, decoder), node));
}

Layers::Layers(const ModelDescription& description, bool decoder) {
  const Architecture::Block& block = block_of(description.architecture(), decoder);
  const int nodes = stack_of(description.spec(), decoder).node_size();
  per_block_ = std::max(1, block.layer_size());
  while (starts_.back() < nodes) {
    const int size = block.layer().empty() ? 0 : block.layer(count() % per_block_).node_size();
    if (size == 0 || starts_.back() + size > nodes) throw Error("the model's nodes do not fit its genotype");
    starts_.push_back(starts_.back() + size);
  }
}

void add_exits(ModelSpec& spec, const Architecture& architecture, bool separate) {
  ModelDescription description;
  *description.mutable_spec() = spec;
  *description.mutable_architecture() = architecture;
  const Layers layers(description, /*decoder=*/true);
  if (!spec.has_encoder() || layers.count() < 2)
    throw UsageError("exits need a translation model with at least 2 decoder layers");
  spec.mutable_exits()->set_separate(separate);
  for (int layer = 1; layer < layers.count(); ++layer) spec.mutable_exits()->add_after(layers.start(layer));
}

void group_into_families(ModelSpec& supernet) {
  for (const bool decoder : stacks_in(supernet)) {
    for (ModelSpec::Node& node : *stack_of(supernet, decoder).mutable_node()) {
      if (!node.has_mixture()) continue;
      std::map<std::string, int> numbers;
      for (const std::string& name : node.op()) {
        node.add_family(numbers.try_emplace(family_of(name), numbers.size()).first->second);
      }
    }
  }
}

}  // namespace revdarts
