#include "kernels/quantization.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/constant_pad_nd.h>

namespace revdarts::kernels {
namespace {

Tensor pad_to_multiple(const Tensor& x, int64_t axis, int64_t multiple) {
  std::vector<int64_t> padding(2 * (x.dim() - axis));
  padding.back() = (multiple - (x.size(axis) % multiple)) % multiple;
  return padding.back() == 0 ? x : at::constant_pad_nd(x, padding);
}

}  // namespace

Quantized Quantized::of(const Tensor& matrix, int bits) {
  const int64_t size = group_size(matrix.size(1), bits);
  const Tensor groups = pad_to_multiple(matrix.flatten().to(at::kFloat), 0, size).view({-1, size});
  const int largest = (1 << (bits - 1)) - 1;
  const Tensor scales =
      (groups.abs().amax(1, /*keepdim=*/true) / largest).clamp_min_(IntegerMatrix::kLeastStep).to(at::kBFloat16);
  return {(groups / scales.to(at::kFloat)).round_().clamp_(-largest, largest).to(at::kChar), scales};
}

Tensor Quantized::matrix(at::IntArrayRef shape) const {
  return (integers * scales.to(at::kFloat)).flatten().narrow(0, 0, shape[0] * shape[1]).view(shape);
}

IntegerMatrix IntegerMatrix::of(const Tensor& matrix) {
  const Quantized rows = Quantized::of(pad_to_multiple(pad_to_multiple(matrix, 0, kPanel), 1, kQuad), 8);
  const Tensor scales = rows.scales.to(at::kFloat).flatten();
  return {rows.integers.unflatten(1, {-1, kQuad}).unflatten(0, {-1, kPanel}).transpose(1, 2).contiguous(), scales,
          rows.integers.sum(1) * scales};
}

Tensor plain::multiply_as_integers(const Tensor& x, const Tensor& matrix) {
  const Tensor floats = x.to(at::kFloat);
  const Tensor low = floats.amin(-1, /*keepdim=*/true);
  const Tensor step =
      ((floats.amax(-1, /*keepdim=*/true) - low) * (1 / IntegerMatrix::kTopLevel)).clamp_min(IntegerMatrix::kLeastStep);
  const Tensor levels = ((floats - low) / step).round().to(x.scalar_type());
  return (levels * step + low).matmul(round_to_bits(matrix, 8).t().to(x.scalar_type()));
}

}  // namespace revdarts::kernels
