#include "training/exit_terms.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>

#include "kernels/autograd.h"
#include "training/output_loss.h"

namespace revdarts {
namespace {

Tensor best_exit(const Tensor& scores, const ExitSettings& settings) {
  return (scores - (at::arange(scores.size(-1), scores.options()) * settings.depth_penalty())).argmax(-1);
}

Tensor surprise(const Tensor& logits, const Tensor& truth) {
  return -logits.log_softmax(-1).gather(-1, truth.unsqueeze(-1)).squeeze(-1);
}

}  // namespace

Tensor sequence_oracle(const Tensor& scores, const ExitSettings& settings) {
  return best_exit(scores.sum(1), settings);
}

Tensor token_oracle(const Tensor& scores, const ExitSettings& settings) {
  if (settings.smoothing() == 0) return best_exit(scores, settings);
  const Tensor times = at::arange(scores.size(1), scores.options());
  return best_exit(((times - times.unsqueeze(1)).square() / -settings.smoothing()).exp().matmul(scores), settings);
}

std::vector<ExitPass> exit_passes(const ExitSettings& settings, int exits, bool halting, RandomKey key) {
  halting = halting && settings.halting() > 0;
  if (settings.training() != ExitSettings::MIXED)
    return {{.settings = settings, .weight = 1.0 / exits, .halting = halting}};
  std::vector<ExitPass> passes;
  passes.reserve(settings.samples() + 1);
  for (int i = 0; i < settings.samples(); ++i)
    passes.push_back({settings, 1.0 / settings.samples(), true, false, key.fold(i)});
  // The oracles need every exit's score for every token.
  if (halting) passes.push_back({.settings = settings, .weight = 0, .halting = true});
  return passes;
}

ExitTerms::ExitTerms(const Model& model, const Batch& batch, const ExitPass& how, Pass& pass)
    : model_(&model),
      batch_(&batch),
      how_(how),
      backward_(pass.backprop != reversible::Backprop::kNone),
      streams_(model.exits().count()),
      gradients_(streams_.size()) {
  const Exits& exits = model.exits();
  const auto keep = [this](int index, const Tensor& stream) {
    streams_[index] = stream;
    return gradients_[index] = at::zeros_like(stream);
  };
  for (int exit = 0; exit < exits.last(); ++exit)
    pass.plan.decoder.states.emplace(exits.end(exit), std::bind_front(keep, exit));
  const Tensor& targets = batch.target_output;
  if (how.halting) {
    pass.plan.encoder.states.emplace(model.stack(/*decoder=*/false).nodes().size(),
                                     std::bind_front(keep, exits.last()));
    scores_ = at::empty({targets.numel(), exits.count()}, model.path().full());
  }
  if (!how.mixed) return;
  std::vector<int64_t> drawn;
  std::vector<int64_t> depths;
  for (int64_t i = 0; i < targets.numel(); ++i) {
    const int64_t sentence = pass.dropout.first_sentence + (i / targets.size(1));
    drawn.push_back(how.key.fold(sentence).fold(i % targets.size(1)).below(exits.count()));
    depths.push_back(exits.end(static_cast<int>(drawn.back())));
  }
  drawn_ = at::tensor(drawn, targets.options()).view_as(targets);
  pass.plan.decoder.depths = at::tensor(depths, targets.options()).view_as(targets);
}

Tensor ExitTerms::targets(int exit) const {
  return (how_.mixed ? batch_->target_output.masked_fill(drawn_ != exit, kPadding) : batch_->target_output).flatten();
}

void ExitTerms::see(int exit, const Tensor& logits, int64_t first) {
  if (!how_.halting) return;
  const Tensor truth = batch_->target_output.flatten().narrow(0, first, logits.size(0));
  const Tensor score = how_.settings.oracle() == ExitSettings::LIKELIHOOD
                           ? -surprise(logits, truth)
                           : logits.gather(1, truth.unsqueeze(1)).squeeze(1) >= logits.amax(1);
  scores_.narrow(0, first, logits.size(0)).select(1, exit).copy_(score * (truth != kPadding));
}

double ExitTerms::finish(double smoothing) {
  double sum = 0;
  for (int exit = 0; exit < model_->exits().last(); ++exit) sum += exit_loss(exit, smoothing);
  return sum + (how_.halting ? halting_loss() : 0);
}

double ExitTerms::exit_loss(int exit, double smoothing) {
  Tensor own_targets = targets(exit);
  Tensor stream = streams_[exit].flatten(0, 1);
  const Tensor rows = how_.mixed ? own_targets.nonzero().squeeze(1) : Tensor();
  if (how_.mixed) {
    if (rows.numel() == 0) return 0;
    own_targets = own_targets.index_select(0, rows);
    stream = stream.index_select(0, rows);
  }
  const bool learns = backward_ && how_.weight > 0;
  const Traced hidden = model_->read_exit(stream.unsqueeze(0), exit);
  const kernels::CrossEntropy how{smoothing, kPadding, how_.weight / static_cast<double>(batch_->target_tokens)};
  const OutputLoss loss = output_loss(model_->path(), model_->output_layer(exit), hidden.value[0], own_targets, how,
                                      learns, [&](const Tensor& logits, int64_t first) {
                                        see(exit, logits, first);
                                        return Tensor();
                                      });
  if (learns) {
    const Tensor gradient = hidden.backward(loss.gradient.unsqueeze(0))[0];
    const Tensor sum = gradients_[exit].flatten(0, 1);
    how_.mixed ? sum.index_copy_(0, rows, gradient) : sum.copy_(gradient);
  }
  return how_.weight * loss.sums.smoothed;
}

// All three classifiers learn at once, so that the rule can be chosen afterwards.
double ExitTerms::halting_loss() {
  const Exits& exits = model_->exits();
  const Tensor real = batch_->target_output != kPadding;
  const Tensor scores = scores_.view({real.size(0), real.size(1), -1});
  const Tensor of_token = token_oracle(scores, how_.settings);
  const Tensor of_sequence = sequence_oracle(scores, how_.settings);
  const auto loss = [&](const std::vector<Tensor>& streams) {
    Tensor each = surprise(exits.of_token(streams[0]), of_token);
    for (int exit = 0; exit < exits.last(); ++exit) {
      const Tensor halts = exits.of_halting(streams[exit], exit);
      each = each - (at::log_sigmoid(halts) * (of_token == exit)) - (at::log_sigmoid(-halts) * (of_token > exit));
    }
    return (each * real).sum() + surprise(exits.of_sequence(streams.back(), batch_->source.lengths), of_sequence).sum();
  };
  const kernels::Recording recording(loss, streams_);
  const double weight = how_.settings.halting();
  if (backward_)
    recording.backward(at::full_like(recording.value(), weight / static_cast<double>(batch_->target_tokens)),
                       gradients_);
  return weight * recording.value().item<double>();
}

}  // namespace revdarts
