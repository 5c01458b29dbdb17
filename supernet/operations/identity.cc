#include "kernels/arithmetic.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

// Adds the pooled splits to the one being updated.
class Identity final : public PositionWise {
 public:
  explicit Identity(const Site& site) : PositionWise({.core_width = site.width, .takes_post_norm = false}) {}

  Tensor core(const Tensor& x, const Context& /*context*/) const override { return x; }

  CoreBackward tuned_core(const Tensor& x, const Context& /*context*/, const Tensor& y) const override {
    copy(x, y);
    return copy;
  }

 private:
  static void copy(const Tensor& from, const Tensor& to) {
    kernels::tuned::write_scaled(to, from, 1, kernels::Write::kReplace);
  }
};

}  // namespace

std::unique_ptr<Operation> make_identity(const Site& site) { return std::make_unique<Identity>(site); }

}  // namespace revdarts
