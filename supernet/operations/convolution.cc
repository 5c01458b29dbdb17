#include "kernels/convolution.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

// The core lays out each window, and the output projection is the kernel. A narrow window lies inside a wide one,
// so a node blends all its convolutions into one kernel.
class Convolution final : public Operation {
 public:
  Convolution(const Site& site, int64_t taps)
      : Operation({.core_width = taps * site.width,
                   .output = Linear::declare(site.scope / "output", taps * site.width, site.width)}),
        window_{.taps = taps, .causal = site.causal} {}

  Tensor core(const Tensor& x, const Context& context) const override {
    return kernels::plain::unfold(x, window_.over(context.lengths));
  }

  void note(const Tensor& x, const Context& context, Cache& cache) const override {
    kernels::remember(cache[0], x, context.target);
  }

  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override {
    note(x, context, cache);
    kernels::unfold_past(context.path, cache[0], context.target, window_.taps, y);
  }

  CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const override {
    const kernels::Window window = window_.over(context.lengths);
    kernels::tuned::unfold(x, window, y);
    return [window](const Tensor& dy, const Tensor& dx) { kernels::tuned::unfold_backward(window, dy, dx); };
  }

  std::optional<int64_t> offset_in(const Operation& other) const override {
    const auto* wider = dynamic_cast<const Convolution*>(&other);
    if (wider == nullptr || wider->window_.taps <= window_.taps) return std::nullopt;
    return (wider->window_.before() - window_.before()) * (parts().core_width / window_.taps);
  }

 private:
  kernels::Window window_;
};

}  // namespace

std::unique_ptr<Operation> make_convolution(const Site& site, int64_t taps) {
  return std::make_unique<Convolution>(site, taps);
}

}  // namespace revdarts
