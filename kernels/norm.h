#pragma once

#include <cstdint>
#include <vector>

#include "kernels/path.h"

namespace revdarts::kernels {

enum class Pooling : uint8_t { kMax, kMean };

// The elementwise pool of some splits, not yet computed, so that a norm can do it on its way.
// Ties for the maximum, which are common on a grid, go to the first split.
struct Pool {
  std::vector<Tensor> splits;
  Pooling pooling = Pooling::kMax;
};

constexpr double kNormEpsilon = 1e-5;

// Where the backward pass of a norm adds its results. The last two may be undefined.
struct NormGradients {
  std::vector<Tensor> splits;
  Tensor gain;
  Tensor bias;
};

// LayerNorm(pool), in the path's compute type.
Tensor pooled_norm(const Path& path, const Pool& pool, const Tensor& gain, const Tensor& bias);
void pooled_norm_backward(const Path& path, const Pool& pool, const Tensor& gain, const Tensor& dy,
                          const NormGradients& sums);

namespace plain {
Tensor pool(const Pool& pool);  // differentiable
void pool_backward(const Pool& pool, const Tensor& dy, const std::vector<Tensor>& sums);
Tensor norm(const Tensor& x, const Tensor& gain = {}, const Tensor& bias = {});  // differentiable
}  // namespace plain

namespace tuned {
void pooled_norm(const Pool& pool, const Tensor& gain, const Tensor& bias, const Tensor& y);
void pooled_norm_backward(const Pool& pool, const Tensor& gain, const Tensor& dy, const NormGradients& sums);
}  // namespace tuned

}  // namespace revdarts::kernels
