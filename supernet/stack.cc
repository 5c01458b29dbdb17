#include "supernet/stack.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>

namespace revdarts {

Stack::Stack(const Scope& scope, const ModelSpec& spec, bool decoder, const MixtureSource& mixture_of)
    : path_(scope.path()),
      copies_(spec.two_stream() ? 2 : 1),
      width_(copies_ * spec.width()),
      norm_(scope / "norm", spec.width()) {
  const ModelSpec::Stack& stack = decoder ? spec.decoder() : spec.encoder();
  coupling_ = {.nodes = stack.node_size(),
               .splits = stack.splits(),
               .pooling = spec.pooling() == Architecture::MAX ? kernels::Pooling::kMax : kernels::Pooling::kMean};
  for (const ModelSpec::Node& node : stack.node()) {
    const Site site{.scope = scope / std::to_string(nodes_.size()),
                    .width = width_ / stack.splits(),
                    .memory_width = spec.width(),
                    .heads = node.heads(),
                    .inner_width = node.inner_width(),
                    .ffn_width = node.ffn_width(),
                    .causal = decoder,
                    .chunk = spec.chunk(),
                    .rounds = spec.hashing().rounds(),
                    .bucket_factors = {spec.hashing().bucket_factor().begin(), spec.hashing().bucket_factor().end()},
                    .ffn_chunk = spec.ffn_chunk()};
    nodes_.emplace_back(node, spec.norm(), site, node.op_size() > 1 ? mixture_of(node) : nullptr);
  }
}

Traced Stack::forward(const Tensor& input, const Context& context, const Pass& pass, StackCaches* caches) const {
  reversible::Coupling coupling = coupling_;
  coupling.backprop = pass.backprop;
  coupling.on_grid = pass.on_grid && coupling.splits > 1;
  const auto branch = [this, context, dropout = pass.dropout, caches](int64_t node, const kernels::Pool& others) {
    Context own = context;
    own.key = dropout.key.fold(node);
    return nodes_[node].run(others, own, dropout.fold(node), caches != nullptr ? (*caches)[node] : std::span<Cache>());
  };
  const Traced stream =
      reversible::run_stack(path_, coupling, branch, copies_ == 1 ? input : at::cat({input, input}, -1));
  const kernels::Pool result{ends(stream.value), kernels::Pooling::kMean};
  return {norm_.forward(result), [this, stream, result](const Tensor& gradient) {
            const Tensor stream_gradient = at::zeros_like(stream.value);
            norm_.backward(result, gradient, ends(stream_gradient));
            const std::vector<Tensor> of_copies = ends(stream.backward(stream_gradient));
            return copies_ == 1 ? of_copies[0] : of_copies[0] + of_copies[1];
          }};
}

StackCaches Stack::empty_caches() const {
  StackCaches caches;
  for (const Node& node : nodes_) caches.emplace_back(node.candidate_count());
  return caches;
}

void Stack::follow(const Mixture& mixture) {
  for (Node& node : nodes_) {
    if (node.mixture() == &mixture) node.follow_mixture();
  }
}

int64_t Stack::kept_bytes(reversible::Backprop backprop, int64_t time) const {
  // The stream at both ends of the stack, its splits, and their gradients.
  constexpr int64_t kStreamCopies = 5;
  int64_t bytes = kStreamCopies * width_ * int64_t{sizeof(float)};
  if (backprop == reversible::Backprop::kStore) {
    for (const Node& node : nodes_) bytes += node.kept_bytes(time);
  } else if (backprop == reversible::Backprop::kCheckpoint || coupling_.splits == 1) {
    bytes += coupling_.nodes * (width_ / coupling_.splits) * int64_t{sizeof(float)};
  }
  return bytes;
}

int64_t Stack::working_bytes(int64_t time) const {
  int64_t largest = 0;
  for (const Node& node : nodes_) largest = std::max(largest, node.kept_bytes(time));
  return 2 * largest;
}

}  // namespace revdarts
