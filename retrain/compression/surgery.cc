#include "retrain/compression/surgery.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/linalg_svd.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "search_spaces/space.h"
#include "supernet/operations/registry.h"
#include "supernet/spec.h"
#include "support/integers.h"

namespace revdarts {
namespace {

bool sees_source(const ModelSpec& spec) {
  const auto reads = [](const ModelSpec::Node& node) { return reads_memory(node.op(0)); };
  return !spec.has_encoder() || std::ranges::any_of(spec.decoder().node(), reads);
}

// `ffn_half` and `ffn_double` cannot have every width.
void make_plain_ffn(Draft& draft, const std::string& prefix, ModelSpec::Node& node) {
  const std::string before = prefix + node.op(0) + ".";
  for (const auto& [name, weight] : std::map(draft.weights())) {
    if (name.starts_with(before)) draft.weights()[prefix + "ffn." + name.substr(before.size())] = weight;
  }
  node.set_op(0, "ffn");
}

}  // namespace

void keep_layers(Draft& draft, bool decoder, int layers, std::optional<RandomKey> key) {
  const Layers all(draft.description(), decoder);
  if (layers > all.count()) {
    throw UsageError("the model's {} has {} layers, so {} cannot be kept", stack_name(decoder), all.count(), layers);
  }
  const int groups = divide_up(layers, all.per_block());
  const auto block_of_group = [&](int group) {
    if (groups > all.whole_blocks()) return group;
    const int first = all.first_block(group, groups);
    return first + (key ? static_cast<int>(key->fold(group).below(all.first_block(group + 1, groups) - first)) : 0);
  };
  ModelSpec::Stack& stack = stack_of(draft.spec(), decoder);
  const ModelSpec::Stack before = stack;
  stack.clear_node();
  if (decoder && layers < all.count()) draft.remove_exits();
  for (int i = 0; i < layers; ++i) {
    const int layer = (block_of_group(i / all.per_block()) * all.per_block()) + (i % all.per_block());
    for (int node = all.start(layer); node < all.start(layer + 1); ++node) *stack.add_node() = before.node(node);
  }
  if (!sees_source(draft.spec()))
    throw UsageError("a decoder of {} layers would never see the source. Keep more", layers);
}

void share_blocks(Draft& draft) {
  for (const bool decoder : stacks_in(draft.spec())) {
    const Layers layers(draft.description(), decoder);
    const int block = layers.start(std::min(layers.per_block(), layers.count()));
    ModelSpec::Stack& stack = stack_of(draft.spec(), decoder);
    for (int i = block; i < stack.node_size(); ++i) *stack.mutable_node(i) = stack.node(i % block);
  }
  if (!sees_source(draft.spec()))
    throw UsageError("the first block's cross-attention is pruned, so it cannot be shared");
}

int localize_attention(Draft& draft, int layers, int reach) {
  int changed = 0;
  for (const bool decoder : stacks_in(draft.spec())) {
    const Layers all(draft.description(), decoder);
    for (int i = 0; i < all.start(std::min(layers, all.count())); ++i) {
      ModelSpec::Node& node = *stack_of(draft.spec(), decoder).mutable_node(i);
      if (node.op(0) != "self_attention") continue;
      node.set_reach(reach);
      ++changed;
    }
  }
  return changed;
}

void lower_rank(Draft& draft, int rank, const Corpus& corpus) {
  const Draft::Weight& table = draft.weights().at(kTableName);
  if (const int64_t most = std::min(table.value.size(0), table.value.size(1)); rank > most) {
    throw UsageError("the embedding table has a rank of at most {}, so {} would not lower it", most, rank);
  }
  const Tensor counts = at::tensor(corpus.token_counts(), at::kDouble).add_(1);
  // The root again, or a few dozen tokens would take all the columns.
  const Tensor weighted = table.value.to(at::kDouble) * counts.pow(0.25).unsqueeze(1);
  const Tensor basis = std::get<2>(at::linalg_svd(weighted, /*full_matrices=*/false)).narrow(0, 0, rank).to(at::kFloat);
  for (Draft::Weight* each : draft.tables()) each->value = each->value.mm(basis.t());
  Tensor& stored = draft.weights()["embedding.basis"].value;
  stored = stored.defined() ? basis.mm(stored) : basis.contiguous();
  draft.spec().set_rank(rank);
}

void trim_vocabulary(Draft& draft, const Tokens& kept) {
  for (Draft::Weight* table : draft.tables()) table->value = table->value.index_select(0, at::tensor(kept, at::kInt));
  draft.set_vocabulary(draft.vocabulary().trimmed(kept));
}

void remove_nodes(Draft& draft, const NodeGroup& group) {
  for (const int node : group.nodes) stack_of(draft.spec(), group.decoder).mutable_node(node)->set_op(0, "zero");
}

bool can_remove(const Draft& draft, const NodeGroup& group) {
  Draft without = draft;
  remove_nodes(without, group);
  return sees_source(without.spec());
}

void keep_units(Draft& draft, const NodeGroup& group, const std::vector<int64_t>& kept) {
  const Model model(draft.spec(), {});
  const Units units = group.units_in(model);
  for (const auto& [parameter, axis, groups] : units.axes) {
    Tensor& value = draft.weights().at(parameter->name).value;
    const Tensor by_unit = value.unflatten(axis, {groups, units.count, -1});
    value = by_unit.index_select(axis + 1, at::tensor(kept, at::kLong)).flatten(axis, axis + 2).contiguous();
  }
  const auto count = static_cast<int>(kept.size());
  for (const int index : group.nodes) {
    ModelSpec::Node& node = *stack_of(draft.spec(), group.decoder).mutable_node(index);
    if (units.kind == Units::kHeads) {
      node.set_inner_width(node.inner_width() / node.heads() * count);
      node.set_heads(count);
    } else {
      if (family_of(node.op(0)) == "ffn") make_plain_ffn(draft, group.prefix, node);
      node.set_ffn_width(count);
    }
  }
}

}  // namespace revdarts
