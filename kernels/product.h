#pragma once

#include <cstdint>

#include "kernels/path.h"

namespace revdarts::kernels {

// The right-hand side of many matrix products, converted once to the type and layout that they read fastest.
class PackedMatrix {
 public:
  // `matrix` is [in, out], or the transposed view of an [out, in]. Packing again, at the same shape, reuses the memory.
  void pack(const Path& path, const Tensor& matrix);
  // The same when the matrix's transpose has been packed already. Where the layout allows, they share their memory.
  void pack(const Path& path, const Tensor& matrix, const PackedMatrix& transposed);
  bool empty() const { return !data_.defined(); }

  // Of a matrix and its transpose together.
  static int64_t bytes_both_ways(const Path& path, int64_t in, int64_t out);

  // y = x * matrix + bias, or y += that. x has the path's compute type; y has that or the full one.
  // `bias` may be undefined.
  void multiply(const Tensor& x, const Tensor& bias, const Tensor& y, Write write) const;

 private:
  bool tuned_ = false;
  Tensor data_;
};

// sum[i, j] += left[.., i] * right[.., j] over all positions: the gradient of a weight matrix.
void add_outer_products(const Path& path, const Tensor& sum, const Tensor& left, const Tensor& right);

// Frees the code that was compiled for the shapes seen so far. Call it when the matrices in use have changed for good.
void forget_product_kernels();

namespace tuned {
int64_t packed_bytes(int64_t in, int64_t out, at::ScalarType type);
void pack(const Tensor& matrix, at::ScalarType type, const Tensor& packed);
void multiply(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& y, Write write);
void add_outer_products(const Tensor& sum, const Tensor& left, const Tensor& right);
}  // namespace tuned

}  // namespace revdarts::kernels
