#pragma once

#include <functional>

#include "kernels/instruction_sets.h"
#include "tests/tensors.h"

namespace revdarts::kernels {

// One run of a tuned kernel against its twin. The twin runs in float64 on the very same inputs, so the tuned result
// may differ by float's arithmetic and by one rounding to its own type, and no more.
struct Trial {
  at::ScalarType type;
  at::Device device = at::kCPU;

  Path path() const { return {device, type, /*tuned=*/true}; }
  Path twin(at::ScalarType precision = at::kDouble) const { return {device, precision}; }
  double tolerance() const { return type == at::kFloat ? kFloatTolerance : kHalfRounding; }

  Tensor floats(at::IntArrayRef shape) const { return at::randn(shape).to(device); }
  Tensor integers(int64_t low, int64_t high, int64_t count) const {
    return at::randint(low, high, {count}, at::kLong).to(device);
  }

  // A channel slice of a wider tensor, as a merged node passes them.
  Tensor random(at::IntArrayRef shape) const {
    at::DimVector wider(shape);
    wider.back() += 5;
    return floats(wider).to(type).narrow(-1, 3, shape.back());
  }
};

// In both types, on each of the processor's instruction sets and on a GPU if there is one.
inline void for_each_trial(const std::function<void(const Trial&)>& test) {
  const auto run_on = [&](const at::Device& device) {
    for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
      const Trial trial{type, device};
      SCOPED_TRACE(trial.path().description());
      at::manual_seed(1);
      test(trial);
    }
  };
  for_each_instruction_set([&] { run_on(at::kCPU); });
  if (at::hasCUDA()) run_on(gpu_path(at::kFloat).device);
}

inline Tensor leaf(const Tensor& x) { return x.to(at::kDouble).requires_grad_(); }

}  // namespace revdarts::kernels
