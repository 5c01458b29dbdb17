#include "supernet/operations/self_attention.h"

#include <ATen/ops/cat.h>

#include "kernels/banded_attention.h"
#include "supernet/operations/registry.h"

namespace revdarts {

SelfAttention::SelfAttention(const Site& site, int64_t kept_width, bool shows_attention)
    : Operation({.input = Linear::declare(site.scope / "input", site.width, 3 * site.inner_width),
                 .core_width = site.inner_width,
                 .output = Linear::declare(site.scope / "output", site.inner_width, site.width),
                 .kept_width = kept_width,
                 .shows_attention = shows_attention}),
      heads_(site.heads),
      causal_(site.causal) {}

Tensor SelfAttention::core(const Tensor& x, const Context& context) const {
  return kernels::plain::attend(over(x, context));
}

Tensor SelfAttention::step(const Tensor& x, const Context& /*context*/, Cache& cache) const {
  return kernels::plain::attend(over_past(x, cache));
}

Operation::CoreBackward SelfAttention::tuned_core(const Tensor& x, const Context& context, const Tensor& y) const {
  const kernels::Attention attention = over(x, context);
  kernels::tuned::attend(attention, y);
  return [attention](const Tensor& dy, const Tensor& dx) {
    const auto thirds = dx.chunk(3, -1);
    kernels::tuned::attend_backward(attention, dy, {thirds[0], thirds[1], thirds[2]});
  };
}

Tensor SelfAttention::attention_weights(const Tensor& x, const Context& context) const {
  return kernels::plain::attention_weights(over(x, context));
}

kernels::Attention SelfAttention::over(const Tensor& x, const Context& context) const {
  const auto thirds = x.chunk(3, -1);
  return {thirds[0], thirds[1], thirds[2], heads_, causal_ ? Tensor() : context.lengths, causal_};
}

kernels::Attention SelfAttention::over_past(const Tensor& x, Cache& cache) const {
  const Tensor latest = x.slice(-1, parts().core_width);
  cache.of_target = {cache.of_target.empty() ? latest : at::cat({cache.of_target[0], latest}, 1)};
  const auto keys_values = cache.of_target[0].chunk(2, -1);
  return {x.narrow(-1, 0, parts().core_width), keys_values[0], keys_values[1], heads_};
}

namespace {

// A position sees itself, the chunk before it and, unless the site is causal, the chunk after it.
class LocalAttention final : public SelfAttention {
 public:
  LocalAttention(const Site& site, int64_t reach)
      : SelfAttention(site, 2 * site.inner_width, /*shows_attention=*/false), band_{reach} {}

  Tensor core(const Tensor& x, const Context& context) const override {
    return kernels::plain::attend(over(x, context), band_);
  }

  Tensor step(const Tensor& x, const Context& context, Cache& cache) const override {
    if (!cache.of_target.empty()) cache.of_target[0] = cache.of_target[0].slice(1, -band_.reach);
    return SelfAttention::step(x, context, cache);
  }

  CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const override {
    const kernels::tuned::Attended attended = kernels::tuned::attend(over(x, context), band_);
    y.copy_(attended.value);
    return [attended](const Tensor& dy, const Tensor& dx) {
      const auto [queries, keys, values] = attended.backward(dy);
      const auto thirds = dx.chunk(3, -1);
      thirds[0].copy_(queries);
      thirds[1].copy_(keys);
      thirds[2].copy_(values);
    };
  }

  int64_t mixing_flops(int64_t length) const override {
    return SelfAttention::mixing_flops(std::min(length, (2 * band_.reach) + 1));
  }

 private:
  kernels::Band band_;
};

}  // namespace

std::unique_ptr<Operation> make_self_attention(const Site& site) {
  if (site.reach > 0) return std::make_unique<LocalAttention>(site, site.reach);
  return std::make_unique<SelfAttention>(site, 0, /*shows_attention=*/true);
}

std::unique_ptr<Operation> make_local_attention(const Site& site) {
  return std::make_unique<LocalAttention>(site, site.chunk);
}

}  // namespace revdarts
