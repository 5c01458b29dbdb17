#include "retrain/compression/latent_weights.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <cmath>

#include "kernels/quantization.h"

namespace revdarts {
namespace {

constexpr const char* kLatent = "training/latent";
constexpr int64_t kPruningRounds = 25;

}  // namespace

void prune_matrix(const Tensor& matrix, const Tensor& importance, int64_t count) {
  const Tensor order = importance.flatten().argsort(/*stable=*/true, 0);
  matrix.view(-1).index_fill_(0, order.narrow(0, 0, count), 0);
}

void assign_rounded(const ParameterSet& weights, const Tensor& values) {
  weights.values().copy_(values);
  for (const Parameter& parameter : weights.all()) {
    if (parameter.bits < 32) parameter.value.copy_(kernels::round_to_bits(parameter.value, parameter.bits));
  }
}

LatentWeights::LatentWeights(const ParameterSet& weights, int64_t total_steps, PruningSettings::Importance by)
    : weights_(&weights), ramp_steps_(std::max<int64_t>(1, total_steps / 2)), by_(by), values_(weights.values()) {
  if (std::ranges::none_of(weights.all(), &Parameter::is_compact)) return;
  values_ = values_.clone();
  note_zeros();
  assign_rounded(weights, values_);
}

bool LatentWeights::are_pruned() const {
  return std::ranges::all_of(weights_->all(), [&](const Parameter& parameter) {
    return parameter.sparsity == 0 ||
           ParameterSet::part(zeros_, parameter).sum().item<int64_t>() >= parameter.pruned_count();
  });
}

void LatentWeights::settle(int64_t steps_done, const Tensor& variance) {
  if (!are_needed()) return;
  values_.masked_fill_(zeros_, 0);
  const int64_t interval = std::max<int64_t>(1, ramp_steps_ / kPruningRounds);
  if (steps_done <= ramp_steps_ && (ramp_steps_ - steps_done) % interval == 0) {
    prune(static_cast<double>(steps_done) / static_cast<double>(ramp_steps_), variance);
  }
  note_zeros();
  assign_rounded(*weights_, values_);
}

void LatentWeights::prune(double progress, const Tensor& variance) const {
  for (const Parameter& parameter : weights_->all()) {
    if (parameter.sparsity == 0) continue;
    const Tensor matrix = ParameterSet::part(values_, parameter);
    Tensor importance = matrix.square();
    if (by_ == PruningSettings::GRADIENT) importance *= ParameterSet::part(variance, parameter);
    // Those that are pruned already come before any that merely have had no gradient.
    importance.masked_fill_(matrix == 0, -1);
    const double share = 1 - std::pow(1 - progress, 3);
    prune_matrix(matrix, importance, std::llround(share * static_cast<double>(parameter.pruned_count())));
  }
}

void LatentWeights::note_zeros() {
  if (!zeros_.defined()) zeros_ = at::zeros_like(values_, at::kBool);
  for (const Parameter& parameter : weights_->all()) {
    if (parameter.sparsity > 0)
      ParameterSet::part(zeros_, parameter).copy_(ParameterSet::part(values_, parameter) == 0);
  }
}

void LatentWeights::save(Hdf5Writer& checkpoint) const {
  if (are_needed()) weights_->save(checkpoint, kLatent, values_);
}

void LatentWeights::restore(const Hdf5Reader& checkpoint) {
  if (!are_needed()) return;
  weights_->load(checkpoint, kLatent, values_);
  note_zeros();
}

}  // namespace revdarts
