#include "training/loss.h"

#include <algorithm>
#include <optional>

#include "data/batches.h"
#include "support/integers.h"
#include "training/distillation.h"
#include "training/gradient_sum.h"
#include "training/output_loss.h"
#include "training/ranks.h"

namespace revdarts {
namespace {

// Of the fewest slices, as near equal as can be.
int64_t slice_size(int64_t sentences, int64_t most) {
  return sentences <= 1 ? 1 : divide_up(sentences, divide_up(sentences, std::max<int64_t>(1, most)));
}

}  // namespace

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
                                       RandomKey key, const Passes& passes) {
  const ranks::Share share = ranks::share_of(batch.sentences());
  const int64_t end = share.first + share.count;
  const int64_t size = slice_size(share.count, settings.slice_tokens() / batch.padded_length());
  // Float64 is for checks against exact derivatives, which rounding to the grid would spoil.
  const bool on_grid = model.path().type != at::kDouble;
  // A rank without a sentence has no backward pass in which to join the others' sums.
  const bool sums_early = ranks::count() > 1 && batch.sentences() >= ranks::count();
  GradientSum weights(model.weights());
  kernels::LossSums sums;
  const size_t count = std::max<size_t>(1, passes.exits.size());
  for (size_t i = 0; i < count; ++i) {
    const Terms terms{i == 0 ? passes.distillation : nullptr, passes.exits.empty() ? nullptr : &passes.exits[i]};
    for (int64_t first = share.first; first < end; first += size) {
      Pass pass{backprop_of(settings), on_grid, {settings.dropout(), key, first}, passes.plan};
      if (sums_early && i + 1 == count && first + size >= end)
        pass.on_final = [&](Extent part) { weights.start(part); };
      sums +=
          batch_loss(model, batch.slice(first, std::min(size, end - first)), pass, settings.label_smoothing(), terms);
    }
  }
  weights.start_rest();
  GradientSum(model.alphas()).start_rest();
  if (passes.distillation != nullptr) GradientSum(passes.distillation->projections()).start_rest();
  ranks::finish_sums();
  return {ranks::sum(sums.smoothed), ranks::sum(sums.unsmoothed)};
}

double evaluation_loss(const Model& model, const Batch& batch) {
  const auto [first, count] = ranks::share_of(batch.sentences());
  return ranks::sum(count > 0 ? batch_loss(model, batch.slice(first, count), {}, 0).unsmoothed : 0);
}

double mean_loss(const Model& model, const Corpus& corpus, const Pairs& pairs, int64_t batch_tokens) {
  BatchSequence batches(pairs, corpus.usable(pairs), batch_tokens, {});
  double sum = 0;
  int64_t tokens = 0;
  for (int64_t i = 0; i < batches.batches_per_epoch(); ++i) {
    const Batch batch = make_batch(pairs, batches.at(i), model.path().device);
    sum += evaluation_loss(model, batch);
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
