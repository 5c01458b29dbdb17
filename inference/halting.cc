#include "inference/halting.h"

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/error.h"

namespace revdarts {
namespace {

template <typename T>
std::vector<T> gather(const std::vector<T>& all, const std::vector<int64_t>& places) {
  std::vector<T> picked(places.size());
  std::ranges::transform(places, picked.begin(), [&](int64_t place) { return all[place]; });
  return picked;
}

}  // namespace

Halting halting_for(const ModelDescription& description, const DecodingSettings& settings) {
  const bool names_rule = settings.exit() != Halting::AUTO && settings.exit() != Halting::NONE;
  if (!description.spec().has_exits() && (names_rule || settings.has_exit_threshold())) {
    throw UsageError(
        "--exit needs a model with exits, and this one has none. Retrain with --config early-exit, or --set "
        "retrain.exits.training=aligned");
  }
  const auto& tuned = description.halting();
  const auto found =
      settings.exit() == Halting::AUTO ? tuned.begin() : std::ranges::find(tuned, settings.exit(), &Halting::rule);
  Halting halting = found != tuned.end() ? *found : Halting();
  if (names_rule) halting.set_rule(settings.exit());
  if (settings.has_exit_threshold()) halting.set_threshold(settings.exit_threshold());
  return halting;
}

AdaptiveDecoding::AdaptiveDecoding(const Model& model, const SourceBatch& source, Halting halting,
                                   int64_t expected_rows)
    : model_(&model), halting_(std::move(halting)), decoding_(model, source, expected_rows, watch_encoder(source)) {}

StackPlan AdaptiveDecoding::watch_encoder(const SourceBatch& source) {
  StackPlan plan;
  if (halting_.rule() != Halting::SEQUENCE) return plan;
  plan.states.emplace(model_->stack(/*decoder=*/false).nodes().size(), [&](const Tensor& stream) {
    const at::NoGradGuard no_graph;
    // The encoder may take the sentences in parts.
    const Tensor lengths = source.lengths.narrow(0, std::ssize(planned_), stream.size(0));
    std::ranges::copy(quantiles(model_->exits().of_sequence(stream, lengths)), std::back_inserter(planned_));
    return Tensor();
  });
  return plan;
}

void AdaptiveDecoding::select(const Rows& rows) {
  decoding_.select(rows);
  if (halting_.rule() == Halting::SEQUENCE) planned_ = gather(planned_, rows);
}

std::vector<int> AdaptiveDecoding::quantiles(const Tensor& logits) const {
  const Tensor sums = logits.softmax(-1).cumsum(-1).slice(-1, 0, -1).clamp_max(1);
  const Tensor exits = (sums <= halting_.threshold()).sum(-1).to(at::kCPU, at::kInt).flatten();
  return {exits.const_data_ptr<int>(), exits.const_data_ptr<int>() + exits.numel()};
}

std::vector<bool> AdaptiveDecoding::leaving(const Decoding::Front& front, const Rows& rows, int exit,
                                            NextTokens& next) {
  const Halting::Rule rule = halting_.rule();
  if (rule == Halting::CONFIDENCE) next.score(model_->read_exit(front.stream, exit).value, exit, rows);
  std::vector<bool> leaves(rows.size(), exit == model_->exits().last());
  if (exit == model_->exits().last()) return leaves;
  if (rule == Halting::MULTINOMIAL && exit == 0) planned_ = quantiles(model_->exits().of_token(front.stream));
  const Tensor chances = rule == Halting::GEOMETRIC
                             ? model_->exits().of_halting(front.stream, exit).sigmoid().to(at::kCPU, at::kDouble)
                             : Tensor();
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rule == Halting::GEOMETRIC) {
      leaves[i] = chances.const_data_ptr<double>()[i] > halting_.threshold();
    } else {
      leaves[i] = rule == Halting::CONFIDENCE ? next.top_score(rows[i]) > std::log(halting_.threshold())
                                              : planned_[rows[i]] == exit;
    }
  }
  return leaves;
}

std::vector<int> AdaptiveDecoding::step(const Tensor& tokens, NextTokens& next) {
  const at::NoGradGuard no_graph;
  const Exits& exits = model_->exits();
  const Decoding::Front all = decoding_.advance(tokens);
  Decoding::Front front = all;
  Rows rows(tokens.size(0));
  std::iota(rows.begin(), rows.end(), 0);
  next.reset(std::ssize(rows));
  std::vector<int> taken(rows.size());
  // Exits that share the output layer share its product too.
  std::vector<Tensor> shared;
  Rows shared_rows;
  int64_t nodes_done = 0;
  for (int exit = halting_.rule() == Halting::NONE ? exits.last() : 0; !rows.empty(); ++exit) {
    decoding_.run(front, std::exchange(nodes_done, exits.end(exit)), exits.end(exit));
    const std::vector<bool> leaves = leaving(front, rows, exit, next);
    Rows going;
    Rows staying;
    for (int64_t i = 0; i < std::ssize(rows); ++i) (leaves[i] ? going : staying).push_back(i);
    if (going.empty()) continue;

    const Tensor stream = staying.empty() ? front.stream : front.stream.index_select(0, index(going));
    const Rows gone = gather(rows, going);
    for (const int64_t row : gone) taken[row] = exit;
    if (exit < exits.last() && !front.stream.is_same(all.stream)) all.stream.index_copy_(0, index(gone), stream);
    if (halting_.rule() != Halting::CONFIDENCE && exits.table(exit) != nullptr) {
      next.score(model_->read_exit(stream, exit).value, exit, gone);
    } else if (halting_.rule() != Halting::CONFIDENCE) {
      shared.push_back(model_->read_exit(stream, exit).value);
      shared_rows.insert(shared_rows.end(), gone.begin(), gone.end());
    }
    rows = gather(rows, staying);
    if (!rows.empty()) front = front.select(index(staying));
  }
  if (!shared.empty()) next.score(shared.size() == 1 ? shared[0] : at::cat(shared), exits.last(), shared_rows);
  skip_the_rest(all, taken);
  return taken;
}

// `all` has each hypothesis's stream as it left.
void AdaptiveDecoding::skip_the_rest(const Decoding::Front& all, const std::vector<int>& exits) {
  for (int exit = std::ranges::min(exits); exit < model_->exits().last(); ++exit) {
    Rows gone;
    for (int64_t row = 0; row < std::ssize(exits); ++row) {
      if (exits[row] <= exit) gone.push_back(row);
    }
    decoding_.skip(gone.size() == exits.size() ? all : all.select(index(gone)), model_->exits().end(exit),
                   model_->exits().end(exit + 1));
  }
}

Tensor AdaptiveDecoding::index(const Rows& rows) const {
  return at::tensor(rows, model_->path().full().dtype(at::kLong));
}

}  // namespace revdarts
