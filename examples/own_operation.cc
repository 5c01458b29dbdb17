// revdarts with one more operation, which any of its commands can then use:
//
//   own_operation search --data corpus.h5 --set space.encoder_ops=swiglu,ffn,self_attention --out runs/search

#include <ATen/ops/silu.h>

#include <iostream>

#include "experiments/commands/commands.h"
#include "supernet/operations/registry.h"

using revdarts::Linear;
using revdarts::Site;
using revdarts::Tensor;

// Shazeer 2020. revdarts runs the two projections, merged with those of the node's other candidates.
class SwiGlu final : public revdarts::PositionWise {
 public:
  explicit SwiGlu(const Site& site)
      : PositionWise({.input = Linear::declare(site.scope / "input", site.width, 2 * site.ffn_width),
                      .core_width = site.ffn_width,
                      .output = Linear::declare(site.scope / "output", site.ffn_width, site.width)}) {}

  Tensor core(const Tensor& x, const revdarts::Context& /*context*/) const override {
    const auto halves = x.chunk(2, -1);
    return halves[0].mul(at::silu(halves[1]));
  }
};

int main(int count, char** words) try {
  revdarts::register_operation({.name = "swiglu"}, [](const Site& site) { return std::make_unique<SwiGlu>(site); });
  revdarts::run_command_line({words + 1, words + count});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
