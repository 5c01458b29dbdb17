#include "supernet/operations/self_attention.h"

#include "kernels/banded_attention.h"
#include "supernet/operations/registry.h"

namespace revdarts {

SelfAttention::SelfAttention(const Site& site, int64_t kept_width, bool shows_attention)
    : Operation({.input = Linear::declare(site.scope / "input", site.width, 3 * site.inner_width),
                 .core_width = site.inner_width,
                 .output = Linear::declare(site.scope / "output", site.inner_width, site.width),
                 .kept_width = kept_width,
                 .shows_attention = shows_attention,
                 .query_width = site.inner_width}),
      heads_(site.heads),
      causal_(site.causal) {}

Tensor SelfAttention::core(const Tensor& x, const Context& context) const {
  return kernels::plain::attend(over(x, context));
}

void SelfAttention::note(const Tensor& x, const Context& context, Cache& cache) const {
  kernels::remember(cache[0], x.slice(-1, parts().core_width), context.target);
}

void SelfAttention::step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const {
  note(x, context, cache);
  kernels::attend_past(context.path, x.narrow(-1, 0, parts().core_width), cache[0], context.target, heads_, y);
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

namespace {

// A position sees itself, the chunk before it and, unless the site is causal, the chunk after it.
class LocalAttention final : public SelfAttention {
 public:
  LocalAttention(const Site& site, int64_t reach)
      : SelfAttention(site, 2 * site.inner_width, /*shows_attention=*/false), band_{reach} {}

  Tensor core(const Tensor& x, const Context& context) const override {
    return kernels::plain::attend(over(x, context), band_);
  }

  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override {
    Context near = context;
    near.target = context.target.last(band_.reach + 1);
    SelfAttention::step(x, near, cache, y);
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
