#include "kernels/activations.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

class Ffn final : public PositionWise {
 public:
  explicit Ffn(const Site& site)
      : PositionWise({.input = Linear::declare(site.scope / "input", site.width, site.ffn_width),
                      .core_width = site.ffn_width,
                      .output = Linear::declare(site.scope / "output", site.ffn_width, site.width)}) {}

  Tensor core(const Tensor& x, const Context& /*context*/) const override { return x.relu(); }

  CoreBackward tuned_core(const Tensor& x, const Context& /*context*/, const Tensor& y) const override {
    kernels::tuned::relu(x, y);
    return [x](const Tensor& dy, const Tensor& dx) { kernels::tuned::relu_backward(x, dy, dx); };
  }

  Units units() const override { return projected_units(Units::kChannels, parts().core_width); }
};

}  // namespace

std::unique_ptr<Operation> make_ffn(const Site& site) { return std::make_unique<Ffn>(site); }

}  // namespace revdarts
