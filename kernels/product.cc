#include "kernels/product.h"

#include <ATen/TensorOperators.h>

#include "kernels/allocator.h"

namespace revdarts::kernels {
namespace {

bool has_own_layout(const Path& path) { return path.tuned && path.device.is_cpu(); }

}  // namespace

void PackedMatrix::pack(const Path& path, const Tensor& matrix) {
  tuned_ = path.tuned;
  if (!has_own_layout(path)) {
    data_ = matrix.to(path.type);
    return;
  }
  if (empty()) data_ = lasting_bytes(tuned::packed_bytes(matrix.size(0), matrix.size(1), path.type));
  tuned::pack(matrix, path.type, data_);
}

void PackedMatrix::pack(const Path& path, const Tensor& matrix, const PackedMatrix& transposed) {
  pack(path, has_own_layout(path) ? matrix : transposed.data_.t());
}

int64_t PackedMatrix::bytes_both_ways(const Path& path, int64_t in, int64_t out) {
  if (has_own_layout(path)) return tuned::packed_bytes(in, out, path.type) + tuned::packed_bytes(out, in, path.type);
  return path.type == at::kBFloat16 ? in * out * 2 : 0;
}

void PackedMatrix::multiply(const Tensor& x, const Tensor& bias, const Tensor& y, Write write) const {
  if (tuned_) return tuned::multiply(x, data_, bias, y, write);
  const Tensor product = bias.defined() ? x.matmul(data_) + bias : x.matmul(data_);
  write == Write::kAdd ? y.add_(product) : y.copy_(product);
}

void add_outer_products(const Path& path, const Tensor& sum, const Tensor& left, const Tensor& right) {
  if (path.tuned) return tuned::add_outer_products(sum, left, right);
  sum.add_(left.reshape({-1, left.size(-1)}).t().mm(right.reshape({-1, right.size(-1)})));
}

}  // namespace revdarts::kernels
