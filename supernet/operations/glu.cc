#include <ATen/ops/glu.h>

#include "kernels/activations.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

class Glu final : public PositionWise {
 public:
  explicit Glu(const Site& site)
      : PositionWise(
            {.input = Linear::declare(site.scope / "input", site.width, 2 * site.width), .core_width = site.width}) {}

  Tensor core(const Tensor& x, const Context& /*context*/) const override { return at::glu(x); }

  CoreBackward tuned_core(const Tensor& x, const Context& /*context*/, const Tensor& y) const override {
    kernels::tuned::glu(x, y);
    return [x](const Tensor& dy, const Tensor& dx) { kernels::tuned::glu_backward(x, dy, dx); };
  }
};

}  // namespace

std::unique_ptr<Operation> make_glu(const Site& site) { return std::make_unique<Glu>(site); }

}  // namespace revdarts
