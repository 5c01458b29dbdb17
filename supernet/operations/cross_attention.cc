#include <ATen/ops/empty_like.h>

#include "kernels/attention.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

// The input projection gives the queries. Keys and values come from the whole width of the memory.
class CrossAttention final : public Operation {
 public:
  explicit CrossAttention(const Site& site)
      : Operation({.input = Linear::declare(site.scope / "input", site.width, site.inner_width),
                   .core_width = site.inner_width,
                   .output = Linear::declare(site.scope / "output", site.inner_width, site.width),
                   .kept_width = 2 * site.inner_width,
                   .shows_attention = true,
                   .reads_past = false}),
        keys_values_(site.scope, Linear::declare(site.scope / "memory", site.memory_width, 2 * site.inner_width)),
        heads_(site.heads) {}

  Tensor core(const Tensor& x, const Context& context) const override {
    return kernels::plain::attend(over(x, keys_values_.linear()(context.memory.states), context));
  }

  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override {
    if (!cache[0].defined()) cache[0] = keys_values_.forward(context.memory.states, x.options()).flatten(0, 1);
    kernels::attend_past(context.path, x, cache[0], context.source, heads_, y);
  }

  CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const override {
    const Tensor projected = keys_values_.forward(context.memory.states, x.options());
    const kernels::Attention attention = over(x, projected, context);
    kernels::tuned::attend(attention, y);
    return [this, projected, attention, memory = context.memory](const Tensor& dy, const Tensor& dx) {
      const Tensor dprojected = at::empty_like(projected);
      const auto halves = dprojected.chunk(2, -1);
      kernels::tuned::attend_backward(attention, dy, {dx, halves[0], halves[1]});
      keys_values_.backward(memory.states, dprojected, memory.gradient, kernels::Write::kAdd);
    };
  }

  Units units() const override {
    Units heads = projected_units(Units::kHeads, heads_);
    heads.add_outputs_of(keys_values_.linear(), 2);
    return heads;
  }

  Tensor attention_weights(const Tensor& x, const Context& context) const override {
    return kernels::plain::attention_weights(over(x, keys_values_.linear()(context.memory.states), context));
  }

  int64_t mixing_flops(int64_t length) const override { return 4 * length * parts().core_width; }

 private:
  kernels::Attention over(const Tensor& queries, const Tensor& projected, const Context& context) const {
    const auto halves = projected.chunk(2, -1);
    return {queries, halves[0], halves[1], heads_, context.memory.lengths};
  }

  PackedLinear keys_values_;
  int64_t heads_;
};

}  // namespace

std::unique_ptr<Operation> make_cross_attention(const Site& site) { return std::make_unique<CrossAttention>(site); }

}  // namespace revdarts
