#include "retrain/compression/pruning.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <limits>

#include "retrain/compression/latent_weights.h"
#include "retrain/compression/surgery.h"

namespace revdarts {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// For each list of scores, which of them are among the lowest `share` of all. Infinite ones never are.
std::vector<Tensor> lowest(const std::vector<Tensor>& scores, double share) {
  std::vector<int64_t> sizes(scores.size());
  std::ranges::transform(scores, sizes.begin(), &Tensor::numel);
  const Tensor all = at::cat(scores);
  const int64_t count = std::llround(share * static_cast<double>(all.numel()));
  const Tensor chosen =
      at::zeros_like(all, at::kBool).index_fill_(0, all.argsort(/*stable=*/true, 0).narrow(0, 0, count), true);
  return (chosen & all.isfinite()).split_with_sizes(sizes);
}

// Each weight's square, times the loss's mean curvature along its matrix. By size alone, or by each weight's own
// gradient on a sample, most cuts would fall on the table, which can spare them least.
Tensor comparable_scores(const Tensor& matrix, const Tensor& sensitivity) {
  const Tensor squares = matrix.flatten().square();
  return (squares * (sensitivity.sum() / squares.sum())).nan_to_num();
}

}  // namespace

void prune_nodes(Draft& draft, double share, const Probe& probe) {
  for (auto left = std::llround(share * static_cast<double>(draft.node_groups().size())); left > 0; --left) {
    std::optional<Draft> best;
    double best_loss = kInfinity;
    for (const NodeGroup& group : draft.node_groups()) {
      if (!can_remove(draft, group)) continue;
      Draft without = draft;
      remove_nodes(without, group);
      if (const double loss = probe.loss(without); loss < best_loss) {
        best = std::move(without);
        best_loss = loss;
      }
    }
    if (best) draft = std::move(*best);
  }
}

void prune_units(Draft& draft, Units::Kind kind, double share, const Probe& probe) {
  const Model model(draft.spec(), {});
  std::vector<NodeGroup> groups = draft.node_groups();
  std::erase_if(groups, [&](const NodeGroup& group) { return group.units_in(model).kind != kind; });
  if (groups.empty())
    throw UsageError("the model has no {} to prune", kind == Units::kHeads ? "heads" : "FFN channels");
  const Sensitivity sensitivity = probe.sensitivity(draft);
  std::vector<Tensor> scores;
  for (const NodeGroup& group : groups) {
    const Tensor& own = sensitivity.units.at(group.prefix);
    scores.push_back(own.index_fill(0, own.argmax(), kInfinity));
  }
  const std::vector<Tensor> pruned = lowest(scores, share);
  for (size_t i = 0; i < groups.size(); ++i) {
    const Tensor kept = (~pruned[i]).nonzero().flatten().contiguous();
    keep_units(draft, groups[i], {kept.const_data_ptr<int64_t>(), kept.const_data_ptr<int64_t>() + kept.numel()});
  }
}

void prune_weights(Draft& draft, const PruningSettings& settings, const Probe& probe, bool at_once) {
  const bool by_gradient = settings.by() == PruningSettings::GRADIENT;
  const Sensitivity sensitivity = probe.sensitivity(draft);
  const std::vector<std::string> names = draft.matrices();
  std::vector<Tensor> scores(names.size());
  std::ranges::transform(names, scores.begin(), [&](const std::string& name) {
    return comparable_scores(draft.weights().at(name).value, sensitivity.weights.at(name));
  });
  const std::vector<Tensor> pruned = lowest(scores, settings.weights());
  for (size_t i = 0; i < names.size(); ++i) {
    Draft::Weight& weight = draft.weights().at(names[i]);
    const auto count = pruned[i].sum().item<int64_t>();
    weight.sparsity = std::max(weight.sparsity, static_cast<double>(count) / static_cast<double>(weight.value.numel()));
    if (!at_once) continue;
    weight.value = weight.value.clone();
    prune_matrix(weight.value, by_gradient ? sensitivity.weights.at(names[i]) : weight.value.abs(), count);
  }
}

}  // namespace revdarts
