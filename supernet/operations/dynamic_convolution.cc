#include <ATen/ops/empty_like.h>
#include <ATen/ops/glu.h>

#include "kernels/activations.h"
#include "kernels/convolution.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

// Wu et al. 2019: u = GLU(input), and each position predicts from u a softmax kernel for each head.
class DynamicConvolution final : public Operation {
 public:
  DynamicConvolution(const Site& site, int64_t taps)
      : Operation({.input = Linear::declare(site.scope / "input", site.width, 2 * site.inner_width),
                   .core_width = site.inner_width,
                   .output = Linear::declare(site.scope / "output", site.inner_width, site.width),
                   .kept_width = site.inner_width + (site.heads * taps)}),
        logits_(site.scope, Linear::declare(site.scope / "taps", site.inner_width, site.heads * taps)),
        window_{.taps = taps, .causal = site.causal} {}

  Tensor core(const Tensor& x, const Context& context) const override {
    const Tensor u = at::glu(x);
    return kernels::plain::dynamic_convolution(u, logits_.linear()(u), window_.over(context.lengths));
  }

  void note(const Tensor& x, const Context& context, Cache& cache) const override { gate(x, context, cache); }

  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override {
    const Tensor logits = logits_.forward(gate(x, context, cache), x.options());
    kernels::mix_past(context.path, logits, cache[0], context.target, window_.taps, y);
  }

  CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const override {
    const kernels::Window window = window_.over(context.lengths);
    const Tensor u = kernels::empty_channels(x, parts().core_width, x.options());
    kernels::tuned::glu(x, u);
    const Tensor logits = logits_.forward(u, u.options());
    kernels::tuned::dynamic_convolution(u, logits, window, y);
    return [=, this](const Tensor& dy, const Tensor& dx) {
      const Tensor du = at::empty_like(u, at::kFloat);
      const Tensor dlogits = at::empty_like(logits);
      kernels::tuned::dynamic_convolution_backward(u, logits, window, dy, du, dlogits);
      logits_.backward(u, dlogits, du, kernels::Write::kAdd);
      kernels::tuned::glu_backward(x, du, dx);
    };
  }

  Units units() const override {
    Units heads = projected_units(Units::kHeads, logits_.out() / window_.taps);
    heads.add_outputs_of(logits_.linear(), 1);
    heads.axes.push_back({logits_.linear().weight, 1});
    return heads;
  }

  int64_t mixing_flops(int64_t /*length*/) const override { return 2 * window_.taps * parts().core_width; }

 private:
  // u of one more position, which joins the cache.
  Tensor gate(const Tensor& x, const Context& context, Cache& cache) const {
    Tensor u = kernels::empty_channels(x, parts().core_width, x.options());
    context.path.tuned ? kernels::tuned::glu(x, u) : void(u.copy_(at::glu(x)));
    kernels::remember(cache[0], u, context.target);
    return u;
  }

  PackedLinear logits_;
  kernels::Window window_;
};

}  // namespace

std::unique_ptr<Operation> make_dynamic_convolution(const Site& site, int64_t taps) {
  return std::make_unique<DynamicConvolution>(site, taps);
}

}  // namespace revdarts
