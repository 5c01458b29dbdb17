#include "supernet/stack.h"

#include <ATen/ops/zeros_like.h>

#include <algorithm>

namespace revdarts {

Stack::Stack(const Scope& scope, const ModelSpec& spec, bool decoder, const MixtureSource& mixture_of)
    : path_(scope.path()), width_(spec.width()), norm_(scope / "norm", spec.width()) {
  const ModelSpec::Stack& stack = decoder ? spec.decoder() : spec.encoder();
  coupling_ = {.nodes = stack.node_size(),
               .splits = stack.splits(),
               .pooling = spec.pooling() == Architecture::MAX ? kernels::Pooling::kMax : kernels::Pooling::kMean};
  for (const ModelSpec::Node& node : stack.node()) {
    const Site site{.scope = scope / std::to_string(nodes_.size()),
                    .width = width_ / stack.splits(),
                    .memory_width = width_,
                    .heads = node.heads(),
                    .inner_width = node.inner_width(),
                    .ffn_width = node.ffn_width(),
                    .causal = decoder};
    nodes_.emplace_back(node, spec.norm(), site, node.op_size() > 1 ? mixture_of(node) : nullptr);
  }
}

Traced Stack::forward(const Tensor& input, const Context& context, const Pass& pass, StackCaches* caches) const {
  reversible::Coupling coupling = coupling_;
  coupling.backprop = pass.backprop;
  coupling.on_grid = pass.on_grid && coupling.splits > 1;
  const auto branch = [this, context, dropout = pass.dropout, caches](int64_t node, const kernels::Pool& others) {
    return nodes_[node].run(others, context, dropout.fold(node),
                            caches != nullptr ? (*caches)[node] : std::span<Cache>());
  };
  const Traced stream = reversible::run_stack(path_, coupling, branch, input);
  return {norm_.forward({{stream.value}}), [this, stream](const Tensor& gradient) {
            const Tensor stream_gradient = at::zeros_like(stream.value);
            norm_.backward({{stream.value}}, gradient, {stream_gradient});
            return stream.backward(stream_gradient);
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

int64_t Stack::kept_bytes(reversible::Backprop backprop) const {
  // The stream at both ends of the stack, its splits, and their gradients.
  constexpr int64_t kStreamCopies = 5;
  int64_t bytes = kStreamCopies * width_ * int64_t{sizeof(float)};
  if (backprop == reversible::Backprop::kStore) {
    for (const Node& node : nodes_) bytes += node.kept_bytes();
  } else if (backprop == reversible::Backprop::kCheckpoint || coupling_.splits == 1) {
    bytes += coupling_.nodes * (width_ / coupling_.splits) * int64_t{sizeof(float)};
  }
  return bytes;
}

int64_t Stack::working_bytes() const {
  int64_t largest = 0;
  for (const Node& node : nodes_) largest = std::max(largest, node.kept_bytes());
  return 2 * largest;
}

}  // namespace revdarts
