#pragma once

#include <cstdint>
#include <vector>

#include "inference/scores.h"
#include "kernels/cross_entropy.h"
#include "supernet/model.h"
#include "training/exit_terms.h"

namespace revdarts {

class Distillation;

// What may join the loss on the targets. It counts as part of the smoothed loss.
struct Terms {
  const Distillation* distillation = nullptr;
  const ExitPass* exits = nullptr;
};

// The summed loss of a batch. If the pass has a backward half, that runs too, and adds the gradient of the smoothed
// loss per target token to whatever is being trained.
kernels::LossSums batch_loss(const Model& model, const Batch& batch, Pass pass, double smoothing, Terms terms = {});

// A step's gradient may come from several passes over its batch: one, or one for each of `exits`.
struct Passes {
  const Distillation* distillation = nullptr;
  Plan plan;
  std::vector<ExitPass> exits;
};

// The same for a batch of any size, with the dropout and backpropagation of training. Each rank takes its share of the
// sentences, in slices, and all end with the whole batch's loss and gradient. The gradients must start at zero.
kernels::LossSums accumulate_gradients(const Model& model, const Batch& batch, const TrainingSettings& settings,
                                       RandomKey key, const Passes& passes = {});

// Summed, without smoothing or dropout. The ranks share the work.
double evaluation_loss(const Model& model, const Batch& batch);

// Nats per target token over the corpus's usable pairs among `pairs`, without smoothing or dropout.
double mean_loss(const Model& model, const Corpus& corpus, const Pairs& pairs, int64_t batch_tokens);

// The loss of each window of a language model's text, which shares its characters among them by their tokens.
std::vector<ScoreCounts> count_windows(const Model& model, const Pairs& text);

// The most tokens that go through the model at one time.
int64_t tokens_at_once(const TrainingSettings& settings);

reversible::Backprop backprop_of(const TrainingSettings& settings);

}  // namespace revdarts
