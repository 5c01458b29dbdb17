#include "kernels/norm.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include "kernels/autograd.h"

namespace revdarts::kernels {

Tensor plain::pool(const Pool& pool) {
  Tensor pooled = pool.splits.front();
  if (pool.splits.size() == 1) return pooled;
  for (size_t i = 1; i < pool.splits.size(); ++i) {
    const Tensor& split = pool.splits[i];
    pooled = pool.pooling == Pooling::kMax ? at::where(split > pooled, split, pooled) : pooled + split;
  }
  return pool.pooling == Pooling::kMax ? pooled : pooled / std::ssize(pool.splits);
}

void plain::pool_backward(const Pool& pool, const Tensor& dy, const std::vector<Tensor>& sums) {
  const auto pooled = [&](const std::vector<Tensor>& splits) { return plain::pool({splits, pool.pooling}); };
  Recording(pooled, pool.splits).backward(dy, sums);
}

Tensor plain::norm(const Tensor& x, const Tensor& gain, const Tensor& bias) {
  return at::layer_norm(x, {x.size(-1)}, gain, bias, kNormEpsilon);
}

Tensor pooled_norm(const Path& path, const Pool& pool, const Tensor& gain, const Tensor& bias) {
  if (!path.tuned) return plain::norm(plain::pool(pool), gain, bias).to(path.type);
  Tensor y = at::empty(pool.splits.front().sizes(), path.compute());
  tuned::pooled_norm(pool, gain, bias, y);
  return y;
}

void pooled_norm_backward(const Path& path, const Pool& pool, const Tensor& gain, const Tensor& dy,
                          const NormGradients& sums) {
  if (path.tuned) return tuned::pooled_norm_backward(pool, gain, dy, sums);
  const Tensor pooled = plain::pool(pool);
  const Tensor pooled_gradient = at::zeros_like(pooled);
  const auto normed = [](const std::vector<Tensor>& in) { return plain::norm(in[0], in[1], in[2]); };
  Recording(normed, {pooled, gain, at::zeros_like(gain)}).backward(dy, {pooled_gradient, sums.gain, sums.bias});
  plain::pool_backward(pool, pooled_gradient, sums.splits);
}

}  // namespace revdarts::kernels
