#include "training/loss.h"

#include <algorithm>
#include <optional>

#include "data/batches.h"
#include "training/distillation.h"
#include "training/output_loss.h"

namespace revdarts {

kernels::LossSums batch_loss(const Model& model, const Batch& batch, Pass pass, double smoothing, Terms terms) {
  const bool backward = pass.backprop != reversible::Backprop::kNone;
  std::optional<Lesson> lesson;
  std::optional<ExitTerms> exits;
  double weight = 1;
  if (terms.distillation != nullptr) {
    lesson.emplace(*terms.distillation, batch, pass);
    weight *= terms.distillation->target_share();
  }
  if (terms.exits != nullptr) {
    exits.emplace(model, batch, *terms.exits, pass);
    weight *= terms.exits->weight;
  }

  const Traced hidden = model.forward(batch, pass);
  const int last = model.exits().last();
  const Tensor targets = exits ? exits->targets(last) : batch.target_output.flatten();
  const kernels::CrossEntropy how{smoothing, kPadding, weight / static_cast<double>(batch.target_tokens)};
  OutputLoss loss = output_loss(model.path(), model.output_layer(), hidden.value.flatten(0, 1), targets, how, backward,
                                [&](const Tensor& logits, int64_t first) {
                                  if (exits) exits->see(last, logits, first);
                                  return lesson ? lesson->logit_gradient(logits, first) : Tensor();
                                });
  loss.sums.smoothed =
      (weight * loss.sums.smoothed) + (exits ? exits->finish(smoothing) : 0) + (lesson ? lesson->loss() : 0);
  if (backward) hidden.backward(loss.gradient.view_as(hidden.value));
  return loss.sums;
}

kernels::LossSums accumulate_gradients(const Model& model, const Batch& batch, const TrainingSettings& settings,
                                       RandomKey key, Terms terms, const Plan& plan) {
  const int64_t most = std::max<int64_t>(1, settings.slice_tokens() / batch.padded_length());
  const int64_t slices = (batch.sentences() + most - 1) / most;
  const int64_t size = (batch.sentences() + slices - 1) / slices;
  // Float64 is for checks against exact derivatives, which rounding to the grid would spoil.
  const bool on_grid = model.path().type != at::kDouble;
  kernels::LossSums sums;
  for (int64_t first = 0; first < batch.sentences(); first += size) {
    const Pass pass{backprop_of(settings), on_grid, {settings.dropout(), key, first}, plan};
    sums += batch_loss(model, batch.slice(first, size), pass, settings.label_smoothing(), terms);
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
