#pragma once

#include <functional>

#include "kernels/instruction_sets.h"
#include "tests/tensors.h"

namespace revdarts::kernels {

// One run of a tuned kernel against its twin. The twin runs in float64 on the very same inputs, so the tuned result
// may differ by float's arithmetic and by one rounding to its own type, and no more.
struct Trial {
  at::ScalarType type;

  Path path() const { return {.type = type, .tuned = true}; }
  double tolerance() const { return type == at::kFloat ? kFloatTolerance : kHalfRounding; }

  // A channel slice of a wider tensor, as a merged node passes them.
  Tensor random(at::IntArrayRef shape) const {
    at::DimVector wider(shape);
    wider.back() += 5;
    return at::randn(wider).to(type).narrow(-1, 3, shape.back());
  }
};

inline void for_each_trial(const std::function<void(const Trial&)>& test) {
  for_each_instruction_set([&] {
    for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
      SCOPED_TRACE(current_instruction_set() + " " + c10::toString(type));
      at::manual_seed(1);
      test({type});
    }
  });
}

inline Tensor leaf(const Tensor& x) { return x.to(at::kDouble).requires_grad_(); }

}  // namespace revdarts::kernels
