#pragma once

#include <ATen/TensorOperators.h>

#include <cstdint>

#include "kernels/path.h"

// A 32-bit integer hash, for scalars and for tensors. tuned/stream.cc has it for vectors.
namespace revdarts::kernels {

// All are below 2^31, so that a product with 32 bits fits the int64 of a tensor.
constexpr uint32_t kHashFirstFactor = 0x21f0aaad;
constexpr uint32_t kHashSecondFactor = 0x735a2d97;
constexpr uint32_t kHashStride = 0x61c88647;

constexpr int64_t kLow32Bits = 0xFFFFFFFF;

constexpr uint32_t hash32(uint32_t x) {
  x = (x ^ (x >> 16)) * kHashFirstFactor;
  x = (x ^ (x >> 15)) * kHashSecondFactor;
  return x ^ (x >> 15);
}

inline Tensor hash32(const Tensor& integers) {
  const auto fold = [](const Tensor& x, int shift) { return x.bitwise_xor(x.bitwise_right_shift(shift)); };
  Tensor x = integers.bitwise_and(kLow32Bits);
  x = (fold(x, 16) * int64_t{kHashFirstFactor}).bitwise_and(kLow32Bits);
  x = (fold(x, 15) * int64_t{kHashSecondFactor}).bitwise_and(kLow32Bits);
  return fold(x, 15);
}

}  // namespace revdarts::kernels
