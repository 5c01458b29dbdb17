#include "training/loss.h"

#include <ATen/ops/empty_like.h>

#include <algorithm>
#include <optional>

#include "data/batches.h"
#include "kernels/arithmetic.h"
#include "training/distillation.h"

namespace revdarts {

kernels::LossSums batch_loss(const Model& model, const Batch& batch, Pass pass, double smoothing,
                             const Distillation* distillation) {
  const kernels::Path& path = model.path();
  const PackedLinear& output = model.output_layer();
  const bool backward = pass.backprop != reversible::Backprop::kNone;
  const double share = distillation != nullptr ? distillation->target_share() : 1;
  const kernels::CrossEntropy how{smoothing, kPadding, share / static_cast<double>(batch.target_tokens)};
  std::optional<Lesson> lesson;
  if (distillation != nullptr) lesson.emplace(*distillation, batch, pass);

  const Traced hidden = model.forward(batch, pass);
  const Tensor positions = hidden.value.flatten(0, 1);
  const Tensor targets = batch.target_output.flatten();
  const Tensor dpositions = at::empty_like(positions);
  const int64_t at_once = kernels::positions_at_once(path, output.out());
  kernels::LossSums sums;
  for (int64_t first = 0; first < positions.size(0); first += at_once) {
    const auto chunk = [&](const Tensor& tensor) { return tensor.slice(0, first, first + at_once); };
    const Tensor logits = output.forward(chunk(positions), path.full());
    const Tensor dlogits = backward ? at::empty_like(logits, path.compute()) : Tensor();
    const Tensor from_teacher = lesson ? lesson->logit_gradient(logits, first) : Tensor();
    sums += kernels::cross_entropy(path, logits, chunk(targets), how, dlogits);
    if (backward && from_teacher.defined()) kernels::write_scaled(path, dlogits, from_teacher, 1, kernels::Write::kAdd);
    if (backward) output.backward(chunk(positions), dlogits, chunk(dpositions), kernels::Write::kReplace);
  }
  if (backward) hidden.backward(dpositions.view_as(hidden.value));
  if (lesson) sums.smoothed = (share * sums.smoothed) + lesson->loss();
  return sums;
}

kernels::LossSums accumulate_gradients(const Model& model, const Batch& batch, const TrainingSettings& settings,
                                       RandomKey key, const Distillation* distillation, const Plan& plan) {
  const int64_t most = std::max<int64_t>(1, settings.slice_tokens() / batch.padded_length());
  const int64_t slices = (batch.sentences() + most - 1) / most;
  const int64_t size = (batch.sentences() + slices - 1) / slices;
  // Float64 is for checks against exact derivatives, which rounding to the grid would spoil.
  const bool on_grid = model.path().type != at::kDouble;
  kernels::LossSums sums;
  for (int64_t first = 0; first < batch.sentences(); first += size) {
    const Pass pass{backprop_of(settings), on_grid, {settings.dropout(), key, first}, plan};
    sums += batch_loss(model, batch.slice(first, size), pass, settings.label_smoothing(), distillation);
  }
  return sums;
}

double mean_loss(const Model& model, const Corpus& corpus, const Pairs& pairs, int64_t batch_tokens) {
  BatchSequence batches(pairs, corpus.usable(pairs), batch_tokens, {});
  double sum = 0;
  int64_t tokens = 0;
  for (int64_t i = 0; i < batches.batches_per_epoch(); ++i) {
    const Batch batch = make_batch(pairs, batches.at(i), model.path().device);
    sum += batch_loss(model, batch, {}, 0).unsmoothed;
    tokens += batch.target_tokens;
  }
  return sum / static_cast<double>(tokens);
}

std::vector<ScoreCounts> count_windows(const Model& model, const Pairs& text) {
  const double per_token = static_cast<double>(text.characters) / static_cast<double>(text.target.tokens.size());
  std::vector<ScoreCounts> windows;
  for (int64_t i = 0; i < text.size(); ++i) {
    const Batch batch = make_batch(text, Indices{i}, model.path().device);
    const auto tokens = static_cast<double>(batch.target_tokens);
    windows.push_back(
        {.nats = batch_loss(model, batch, {}, 0).unsmoothed, .tokens = tokens, .text_characters = tokens * per_token});
  }
  return windows;
}

int64_t tokens_at_once(const TrainingSettings& settings) {
  return std::min(settings.batch_tokens(), settings.slice_tokens());
}

reversible::Backprop backprop_of(const TrainingSettings& settings) {
  if (settings.backprop() == TrainingSettings::STORE) return reversible::Backprop::kStore;
  return settings.backprop() == TrainingSettings::CHECKPOINT ? reversible::Backprop::kCheckpoint
                                                             : reversible::Backprop::kReconstruct;
}

}  // namespace revdarts
