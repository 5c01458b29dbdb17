#pragma once

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "kernels/path.h"
#include "kernels/settings.pb.h"

namespace revdarts {

// NOLINTBEGIN(bugprone-throwing-static-initialization): only a negative device index throws
inline const kernels::Path kPlain{};
inline const kernels::Path kFloat64{.type = at::kDouble};
inline const kernels::Path kTuned{.tuned = true};
// NOLINTEND(bugprone-throwing-static-initialization)

// On the tuned kernels where the processor allows, like a user's --precision bf16.
inline kernels::Path bfloat16_path() { return {.type = at::kBFloat16, .tuned = kernels::cpu_has_bfloat16()}; }

// Set up as a user's --device cuda is.
inline kernels::Path gpu_path(at::ScalarType type, bool tuned = true) {
  ComputeSettings settings;
  settings.set_device("cuda");
  return {kernels::inference_path(settings).device, type, tuned};
}

// Relative to the largest expected value. Float has 24 bits; sums of up to a few hundred terms and a short chain of
// operators lose about 7. Bfloat16 has 8, so one rounding is up to 2^-8 of a value; a chain of them loses about 3.
constexpr double kFloatTolerance = 0x1p-17;
constexpr double kHalfRounding = 0x1p-8 + kFloatTolerance;
constexpr double kHalfTolerance = 0x1p-5;
constexpr double kDoubleTolerance = 0x1p-44;

inline testing::AssertionResult close(const Tensor& found, const Tensor& expected, double tolerance) {
  if (found.sizes() != expected.sizes()) return testing::AssertionFailure() << "the shapes differ";
  const auto error = (found.to(at::kCPU, at::kDouble) - expected.to(at::kCPU, at::kDouble)).abs().max().item<double>();
  const auto scale = expected.abs().max().item<double>();
  if (error <= tolerance * scale) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "off by " << error << " where values reach " << scale;
}

// Checks a gradient along one random direction, in float64. `loss` must read `values`, which is changed and restored.
inline testing::AssertionResult matches_finite_differences(const Tensor& gradient, const Tensor& values,
                                                           const std::function<double()>& loss) {
  constexpr double kStep = 1e-7;
  const Tensor original = values.clone();
  const Tensor direction = at::randn_like(values);
  const auto at_offset = [&](double offset) {
    values.copy_(original + (offset * direction));
    return loss();
  };
  const double measured = (at_offset(kStep) - at_offset(-kStep)) / (2 * kStep);
  values.copy_(original);
  const auto derived = (gradient * direction).sum().item<double>();
  // The loss carries rounding of about 1e-15, which the division makes 1e-8.
  if (derived != 0 && std::abs(measured - derived) <= 5e-8 + (1e-6 * std::abs(derived)))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the gradient gives " << derived << ", finite differences " << measured;
}

}  // namespace revdarts
