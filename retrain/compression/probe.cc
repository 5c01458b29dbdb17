#include "retrain/compression/probe.h"

#include <ATen/TensorOperators.h>

#include <algorithm>

#include "data/batches.h"
#include "retrain/compression/latent_weights.h"
#include "training/loss.h"

namespace revdarts {
namespace {

// Small batches: the square of a large one's mean gradient would hide how the sentences disagree.
constexpr int64_t kBatchTokens = 256;

void add_square(Tensor& sum, const Tensor& term) {
  const Tensor square = term.square().cpu();
  sum = sum.defined() ? sum + square : square;
}

}  // namespace

void apply_storage(const ParameterSet& weights) {
  for (const Parameter& parameter : weights.all()) {
    if (parameter.sparsity > 0) prune_matrix(parameter.value, parameter.value.abs(), parameter.pruned_count());
  }
  assign_rounded(weights, weights.values());
}

Probe::Probe(const Corpus& corpus, const Pairs& pairs, int64_t tokens, const kernels::Path& path, RandomKey key)
    : path_(path) {
  BatchSequence batches(pairs, corpus.usable(pairs), kBatchTokens, key);
  for (int64_t i = 0; i < batches.batches_per_epoch() && tokens > 0; ++i) {
    batches_.push_back(make_batch(pairs, batches.at(i), path.device));
    tokens -= batches_.back().target_tokens;
  }
}

double Probe::loss(const Draft& draft) const {
  const StoredModel stored = draft.build(path_);
  apply_storage(stored.model->weights());
  double sum = 0;
  int64_t tokens = 0;
  for (const Batch& batch : batches_) {
    sum += batch_loss(*stored.model, batch, {}, 0).unsmoothed;
    tokens += batch.target_tokens;
  }
  return sum / static_cast<double>(tokens);
}

Sensitivity Probe::sensitivity(const Draft& draft) const {
  const StoredModel stored = draft.build(path_);
  ParameterSet& weights = stored.model->weights();
  weights.set_trainable(true);
  const std::vector<NodeGroup> groups = draft.node_groups();
  Sensitivity result;
  for (const Batch& batch : batches_) {
    batch_loss(*stored.model, batch, {.backprop = reversible::Backprop::kCheckpoint}, 0);
    const Tensor effects = weights.gradients() * weights.values();
    weights.gradients().zero_();
    for (const Parameter& parameter : weights.all())
      add_square(result.weights[parameter.name], ParameterSet::part(effects, parameter));
    for (const NodeGroup& group : groups) {
      const Units units = group.units_in(*stored.model);
      if (units.kind == Units::kNone) continue;
      const Tensor of_outputs = ParameterSet::part(effects, *units.axes.front().parameter);
      add_square(result.units[group.prefix], of_outputs.sum(0).view({units.count, -1}).sum(1));
    }
  }
  return result;
}

}  // namespace revdarts
