#include <ATen/ops/cat.h>

#include "kernels/attention.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

// The input projection gives queries, keys and values side by side.
class SelfAttention final : public Operation {
 public:
  explicit SelfAttention(const Site& site)
      : Operation({.input = Linear::declare(site.scope / "input", site.width, 3 * site.inner_width),
                   .core_width = site.inner_width,
                   .output = Linear::declare(site.scope / "output", site.inner_width, site.width)}),
        heads_(site.heads),
        causal_(site.causal) {}

  Tensor core(const Tensor& x, const Context& context) const override {
    return kernels::plain::attend(over(x, context));
  }

  Tensor step(const Tensor& x, const Context& /*context*/, Cache& cache) const override {
    const Tensor latest = x.slice(-1, parts().core_width);
    cache.of_target = {cache.of_target.empty() ? latest : at::cat({cache.of_target[0], latest}, 1)};
    const auto keys_values = cache.of_target[0].chunk(2, -1);
    return kernels::plain::attend({x.narrow(-1, 0, parts().core_width), keys_values[0], keys_values[1], heads_});
  }

  CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const override {
    const kernels::Attention attention = over(x, context);
    kernels::tuned::attend(attention, y);
    return [attention](const Tensor& dy, const Tensor& dx) {
      const auto thirds = dx.chunk(3, -1);
      kernels::tuned::attend_backward(attention, dy, {thirds[0], thirds[1], thirds[2]});
    };
  }

 private:
  kernels::Attention over(const Tensor& x, const Context& context) const {
    const auto thirds = x.chunk(3, -1);
    return {thirds[0], thirds[1], thirds[2], heads_, causal_ ? Tensor() : context.lengths, causal_};
  }

  int64_t heads_;
  bool causal_;
};

}  // namespace

std::unique_ptr<Operation> make_self_attention(const Site& site) { return std::make_unique<SelfAttention>(site); }

}  // namespace revdarts
