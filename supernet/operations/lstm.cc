#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/stack.h>

#include <cmath>

#include "kernels/padding.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

constexpr int64_t kGates = 4;

// The input projection gives every position's share of the gates: input, forget, cell and output. Where the site is
// not causal, half of the channels run from the sentence's end.
class Lstm final : public Operation {
 public:
  explicit Lstm(const Site& site)
      : Operation({.input = Linear::declare(site.scope / "input", site.width, kGates * site.inner_width),
                   .core_width = site.inner_width,
                   .output = Linear::declare(site.scope / "output", site.inner_width, site.width),
                   .kept_width = 3 * kGates * site.inner_width}) {
    const auto declare = [&](const char* name, int64_t size) {
      return site.scope.declare(name, {kGates * size, size}, {.noise = Start::kUniform, .spread = 1 / std::sqrt(size)});
    };
    const int64_t reversed = site.causal ? 0 : site.inner_width / 2;
    forward_ = declare("forward", site.inner_width - reversed);
    if (reversed > 0) backward_ = declare("backward", reversed);
  }

  Tensor core(const Tensor& x, const Context& context) const override {
    const Tensor gates = x.to(forward_->leaf.dtype());
    const Tensor ahead = run(gates.slice(-1, 0, forward_->shape[0]), *forward_, {});
    if (backward_ == nullptr) return ahead.to(x.dtype());
    const Tensor real =
        context.lengths.defined() ? kernels::plain::real_positions(context.lengths, x.size(1)).flip(1) : Tensor();
    const Tensor behind = run(gates.slice(-1, forward_->shape[0]).flip(1), *backward_, real).flip(1);
    return at::cat({ahead, behind}, -1).to(x.dtype());
  }

  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override {
    std::vector<Tensor> state;
    if (context.target.slots.size(1) > 1)
      state = cache[0].index_select(0, context.target.slots.select(1, -2)).chunk(2, -1);
    advance(x.squeeze(1).to(forward_->leaf.dtype()), *forward_, state);
    kernels::remember(cache[0], at::cat(state, -1).unsqueeze(1), context.target);
    y.copy_(state[0].unsqueeze(1));
  }

 private:
  // `state` is the hidden state and the cell, or empty at the start.
  static void advance(const Tensor& input, const Parameter& recurrent, std::vector<Tensor>& state) {
    const auto gates = (state.empty() ? input : input + at::linear(state[0], recurrent.leaf)).chunk(kGates, -1);
    Tensor cell = gates[0].sigmoid() * gates[2].tanh();
    if (!state.empty()) cell = cell + gates[1].sigmoid() * state[1];
    state = {gates[3].sigmoid() * cell.tanh(), cell};
  }

  // The state stays zero where `real`, if defined, is false.
  static Tensor run(const Tensor& inputs, const Parameter& recurrent, const Tensor& real) {
    std::vector<Tensor> state;
    std::vector<Tensor> outputs;
    for (const Tensor& input : inputs.unbind(1)) {
      advance(input, recurrent, state);
      if (real.defined()) {
        for (Tensor& part : state) part = part * real.narrow(1, std::ssize(outputs), 1);
      }
      outputs.push_back(state[0]);
    }
    return at::stack(outputs, 1);
  }

  const Parameter* forward_ = nullptr;
  const Parameter* backward_ = nullptr;
};

}  // namespace

std::unique_ptr<Operation> make_lstm(const Site& site) { return std::make_unique<Lstm>(site); }

}  // namespace revdarts
