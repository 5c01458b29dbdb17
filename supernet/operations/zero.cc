#include <ATen/ops/zeros_like.h>

#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

// No sub-layer here.
class Zero final : public PositionWise {
 public:
  Zero() : PositionWise({.takes_post_norm = false}) {}

  Tensor core(const Tensor& x, const Context& /*context*/) const override { return at::zeros_like(x); }
};

}  // namespace

std::unique_ptr<Operation> make_zero(const Site& /*site*/) { return std::make_unique<Zero>(); }

}  // namespace revdarts
