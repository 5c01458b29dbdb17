#include "supernet/decoding.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <numeric>

#include "data/batches.h"

namespace revdarts {
namespace {

Context rows_of(Context context, const Tensor& rows) {
  context.target = context.target.select(rows);
  context.source = context.source.select(rows);
  return context;
}

// The decoder needs a large batch to have many rows. The encoder has enough in a part of it, with less padding.
std::vector<SourceBatch> parts_of(const SourceBatch& source) {
  constexpr int64_t kTokens = 512;
  if (!source.tokens.is_cpu()) return {source};
  const auto length = [lengths = source.lengths.accessor<int64_t, 1>()](int64_t sentence) { return lengths[sentence]; };
  Indices all(source.lengths.size(0));
  std::iota(all.begin(), all.end(), 0);
  std::vector<SourceBatch> parts;
  for (const Indices& part : cut_into_batches(all, length, kTokens)) {
    const auto rows = [&](const Tensor& whole) { return whole.narrow(0, part.front(), std::ssize(part)); };
    const int64_t longest = length(std::ranges::max(part, {}, length));
    parts.push_back({rows(source.tokens).narrow(1, 0, longest).contiguous(), rows(source.lengths)});
  }
  return parts;
}

}  // namespace

Decoding::Front Decoding::Front::select(const Tensor& rows) const {
  return {stream.index_select(0, rows), rows_of(context, rows)};
}

Decoding::Decoding(const Model& model, const SourceBatch& source, int64_t expected_rows, const StackPlan& encoder_plan)
    : model_(&model), caches_(model.stack(/*decoder=*/true).empty_caches()) {
  // As in a whole pass, so that LSH hashes alike.
  context_.key = RandomKey().fold("decoder");
  context_.path = model.path();
  context_.target.capacity = expected_rows;
  if (model.is_language_model()) return;
  std::vector<Tensor> states;
  std::vector<Tensor> slots;
  int64_t rows = 0;
  for (const SourceBatch& part : parts_of(source)) {
    states.push_back(model.encode(part, {.plan = {encoder_plan}}).value.flatten(0, 1));
    const Tensor own = at::arange(rows, rows + part.tokens.numel(), part.tokens.options()).view_as(part.tokens);
    slots.push_back(at::constant_pad_nd(own, {0, source.tokens.size(1) - own.size(1)}));
    rows += own.numel();
  }
  context_.memory.states = at::cat(states).unsqueeze(0);
  context_.source = {at::cat(slots), source.lengths};
}

void Decoding::select(const std::vector<int64_t>& rows) {
  context_ = rows_of(std::move(context_), at::tensor(rows, at::TensorOptions(model_->path().device).dtype(at::kLong)));
}

Tensor Decoding::logits(const Tensor& tokens) {
  const int last = model_->exits().last();
  const Front front = advance(tokens);
  run(front, 0, model_->exits().end(last));
  return model_->output_layer().forward(model_->read_exit(front.stream, last).value, model_->path().full()).squeeze(1);
}

Decoding::Front Decoding::advance(const Tensor& tokens) {
  kernels::Lineage& target = context_.target;
  const Tensor newest = at::arange(rows_used_, rows_used_ + tokens.size(0), tokens.options()).unsqueeze(1);
  target.slots = target.slots.defined() ? at::cat({target.slots, newest}, 1) : newest;
  rows_used_ += tokens.size(0);
  if (rows_used_ > target.capacity) target.capacity = std::max(rows_used_, 2 * target.capacity);
  const Tensor embedded = model_->embedding().embed(tokens.unsqueeze(1), time_++, {}).value;
  return {model_->stack(/*decoder=*/true).stream_of(embedded), context_};
}

void Decoding::run(const Front& front, int64_t first_node, int64_t end_node) {
  model_->stack(/*decoder=*/true).step(front.stream, first_node, end_node, front.context, caches_);
}

void Decoding::skip(const Front& front, int64_t first_node, int64_t end_node) {
  const at::NoGradGuard no_graph;
  model_->stack(/*decoder=*/true).note(front.stream, first_node, end_node, front.context, caches_);
}

}  // namespace revdarts
