#include "kernels/arithmetic.h"

#include <ATen/TensorOperators.h>

namespace revdarts::kernels {

void write_scaled(const Path& path, const Tensor& y, const Tensor& x, double scale, Write write) {
  if (path.tuned) return tuned::write_scaled(y, x, scale, write);
  write == Write::kAdd ? y.add_(x, scale) : y.copy_(x.to(path.full()) * scale);
}

void add_channel_sums(const Path& path, const Tensor& sum, const Tensor& x) {
  if (path.tuned) return tuned::add_channel_sums(sum, x);
  sum.add_(x.reshape({-1, x.size(-1)}).sum(0, /*keepdim=*/false, sum.scalar_type()));
}

double dot(const Path& path, const Tensor& a, const Tensor& b) {
  if (path.tuned) return tuned::dot(a, b);
  return (a.to(path.full()) * b.to(path.full())).sum().item<double>();
}

}  // namespace revdarts::kernels
