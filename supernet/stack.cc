#include "supernet/stack.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>

#include "kernels/arithmetic.h"
#include "supernet/spec.h"

namespace revdarts {
namespace {

// `scale` is a number, or has one for each position.
template <typename Scale>
reversible::Update scaled(reversible::Update g, const Scale& scale) {
  if (!g.value.defined()) return g;
  if (g.fill) g.fill();
  return {g.value * scale, g.dropout,
          [scale, backward = std::move(g.backward)](const Tensor& gradient, const std::vector<Tensor>& sums) {
            backward(gradient * scale, sums);
          }};
}

}  // namespace

Stack::Stack(const Scope& scope, const ModelSpec& spec, bool decoder, const MixtureSource& mixture_of)
    : path_(scope.path()),
      decoder_(decoder),
      copies_(spec.two_stream() ? 2 : 1),
      width_(copies_ * spec.width()),
      norm_(scope / "norm", spec.width()) {
  const ModelSpec::Stack& stack = stack_of(spec, decoder);
  coupling_ = {.nodes = stack.node_size(),
               .splits = stack.splits(),
               .pooling = spec.pooling() == Architecture::MAX ? kernels::Pooling::kMax : kernels::Pooling::kMean};
  for (const ModelSpec::Node& node : stack.node()) {
    const Site site{.scope = scope / name_of(stack, static_cast<int>(nodes_.size())),
                    .width = width_ / stack.splits(),
                    .memory_width = spec.width(),
                    .heads = node.heads(),
                    .inner_width = node.inner_width(),
                    .ffn_width = node.ffn_width(),
                    .causal = decoder,
                    .chunk = spec.chunk(),
                    .rounds = spec.hashing().rounds(),
                    .bucket_factors = {spec.hashing().bucket_factor().begin(), spec.hashing().bucket_factor().end()},
                    .ffn_chunk = spec.ffn_chunk(),
                    .reach = node.reach()};
    scales_.push_back(node.scale());
    nodes_.emplace_back(node, spec.norm(), site, node.op_size() > 1 ? mixture_of(node) : nullptr);
    weights_.push_back(scope.inventory->weights.extent_of(site.scope.prefix));
  }
}

Traced Stack::forward(const Tensor& input, const Context& context, const Pass& pass) const {
  reversible::Coupling coupling = coupling_;
  coupling.backprop = pass.backprop;
  coupling.on_grid = pass.on_grid && coupling.splits > 1;
  const StackPlan& plan = decoder_ ? pass.plan.decoder : pass.plan.encoder;
  const std::vector<StackPlan::Step> steps = steps_of(plan);
  if (pass.on_final) {
    coupling.on_passed = [this, steps, on_final = pass.on_final](int64_t place) {
      const Extent own = weights_[steps[place].node];
      const auto shares = [&](const StackPlan::Step& step) { return weights_[step.node] == own; };
      if (own.end > 0 && std::none_of(steps.begin(), steps.begin() + place, shares)) on_final(own);
    };
  }
  const auto branch = [this, steps, context, depths = plan.depths, dropout = pass.dropout](
                          int64_t place, const kernels::Pool& others) {
    const int64_t node = steps[place].node;
    const double scale = steps[place].scale * scales_[node];
    if (scale == 0) return reversible::Update();
    Context own = context;
    own.key = dropout.key.fold(node);
    reversible::Update g = nodes_[node].run(others, own, dropout.fold(node));
    if (depths.defined()) g = scaled(std::move(g), (depths > place).unsqueeze(-1));
    return scale == 1 ? g : scaled(std::move(g), scale);
  };
  const Traced stream = reversible::run_stack(path_, coupling, branch, stream_of(input), taps_of(plan, steps, context));
  const Traced result = read(stream.value);
  return {result.value, [this, first = result.backward, second = stream.backward](const Tensor& gradient) {
            const std::vector<Tensor> of_copies = ends(second(first(gradient)));
            return copies_ == 1 ? of_copies[0] : of_copies[0] + of_copies[1];
          }};
}

Tensor Stack::stream_of(const Tensor& input) const { return copies_ == 1 ? input : at::cat({input, input}, -1); }

Traced Stack::read(const Tensor& stream, const Norm* norm) const {
  if (norm == nullptr) norm = &norm_;
  const kernels::Pool pool{ends(stream), kernels::Pooling::kMean};
  return {norm->forward(pool), [=, this](const Tensor& gradient) {
            Tensor stream_gradient = at::zeros_like(stream);
            norm->backward(pool, gradient, ends(stream_gradient));
            return stream_gradient;
          }};
}

template <typename Visit>
void Stack::walk(const Tensor& stream, int64_t first, int64_t end, Context context, const Visit& visit) const {
  const std::vector<Tensor> splits = stream.chunk(coupling_.splits, -1);
  const RandomKey key = context.key;
  for (int64_t node = first; node < end; ++node) {
    const int64_t k = node % coupling_.splits;
    context.key = key.fold(node);
    visit(node, splits[k], kernels::Pool{reversible::others(splits, k), coupling_.pooling}, context);
  }
}

void Stack::step(const Tensor& stream, int64_t first, int64_t end, const Context& context, StackCaches& caches) const {
  walk(stream, first, end, context, [&](int64_t node, const Tensor& split, const auto& input, const Context& own) {
    const Tensor g = nodes_[node].run(input, own, {}, caches[node]).value;
    if (g.defined()) kernels::write_scaled(path_, split, g, scales_[node], kernels::Write::kAdd);
  });
}

void Stack::note(const Tensor& stream, int64_t first, int64_t end, const Context& context, StackCaches& caches) const {
  walk(stream, first, end, context, [&](int64_t node, const Tensor& /*split*/, const auto& input, const Context& own) {
    nodes_[node].note(input, own, caches[node]);
  });
}

std::vector<StackPlan::Step> Stack::steps_of(const StackPlan& plan) const {
  std::vector<StackPlan::Step> steps = plan.steps;
  while (steps.size() < nodes_.size()) steps.push_back({std::ssize(steps)});
  return steps;
}

// Attention weights are a function of the stream before their node, so a tap on them is one on that stream.
reversible::Taps Stack::taps_of(const StackPlan& plan, const std::vector<StackPlan::Step>& steps,
                                const Context& context) const {
  reversible::Taps taps = plan.states;
  for (int64_t place = 0; place < std::ssize(steps); ++place) {
    const auto found = plan.attention.find(steps[place].node);
    if (found == plan.attention.end()) continue;
    taps.emplace(place, [&, place, &node = nodes_[found->first], &tap = found->second](const Tensor& stream) {
      const auto read_from = [&](const Tensor& whole) {
        return reversible::others(whole.chunk(coupling_.splits, -1), place % coupling_.splits);
      };
      const reversible::Update weights = node.attention({read_from(stream), coupling_.pooling}, context);
      const Tensor gradient = tap(weights.value);
      if (!gradient.defined()) return Tensor();
      Tensor stream_gradient = at::zeros_like(stream);
      weights.backward(gradient, read_from(stream_gradient));
      return stream_gradient;
    });
  }
  return taps;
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
