#pragma once

#include <cstdint>

#include "kernels/path.h"

namespace revdarts::kernels {

// A matrix as integers of 8 or 4 bits, symmetric about zero, with a scale for each group of them: for each row at 8
// bits, and for each 32 weights at 4. A scale is a bfloat16, so its product with an integer is exact in float, and
// quantising the result gives the same integers again.
struct Quantized {
  Tensor integers;  // int8 [groups, group size]; the last group is padded with zeros
  Tensor scales;    // bfloat16 [groups, 1]

  static Quantized of(const Tensor& matrix, int bits);
  static int64_t group_size(int64_t columns, int bits) { return bits == 8 ? columns : 32; }

  Tensor matrix(at::IntArrayRef shape) const;
};

// The nearest matrix that so many bits can hold.
inline Tensor round_to_bits(const Tensor& matrix, int bits) {
  return bits == 32 ? matrix : Quantized::of(matrix, bits).matrix(matrix.sizes());
}

// A matrix for products in integers, on the CPU. Each position of the input is rounded to 128 levels from its least
// value to its greatest. One bit more would overflow AVX2's sums of pairs, and results would differ between processors.
struct IntegerMatrix {
  static constexpr float kTopLevel = 127;
  static constexpr float kLeastStep = 0x1p-100F;
  static constexpr int64_t kPanel = 32;  // outputs that lie together
  static constexpr int64_t kQuad = 4;    // inputs that one lane multiplies at a time

  Tensor panels;    // int8 [out / kPanel, in / kQuad, kPanel, kQuad], padded with zeros
  Tensor scales;    // of each output
  Tensor row_sums;  // of each output's weights

  // `matrix` is [out, in].
  static IntegerMatrix of(const Tensor& matrix);
};

namespace plain {
// x * matrix^T, with both rounded as for an IntegerMatrix.
Tensor multiply_as_integers(const Tensor& x, const Tensor& matrix);
}  // namespace plain

namespace tuned {
// y = x * matrix^T + bias, which may be undefined.
void multiply_as_integers(const Tensor& x, const IntegerMatrix& matrix, const Tensor& bias, const Tensor& y);
}  // namespace tuned

}  // namespace revdarts::kernels
