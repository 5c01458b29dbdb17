// Small matrix products whose one side lies along the lanes. It is included once for each instruction set.
#if defined(REVDARTS_COMBINE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef REVDARTS_COMBINE_INL_H
#undef REVDARTS_COMBINE_INL_H
#else
#define REVDARTS_COMBINE_INL_H
#endif

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {

// Scalars whose entry (m, k) is at data[m * m_stride + k * k_stride].
struct Scalars {
  const float* data;
  int64_t m_stride;
  int64_t k_stride;
};

struct Vectors {
  const float* data;
  int64_t stride;
};

template <int64_t kCount, typename Emit>
HWY_INLINE void combine_some(int64_t first, Scalars a, Vectors b, int64_t depth, const Emit& emit) {
  std::array<Vector, kCount> sums;
  HWY_UNROLL(8)
  for (Vector& sum : sums) sum = zero();
  const float* scalars = a.data + (first * a.m_stride);
  for (int64_t k = 0; k < depth; ++k, scalars += a.k_stride) {
    const Vector vector = load(b.data + (k * b.stride));
    HWY_UNROLL(8)
    for (int64_t m = 0; m < kCount; ++m) sums[m] = hn::MulAdd(splat(scalars[m * a.m_stride]), vector, sums[m]);
  }
  HWY_UNROLL(8)
  for (int64_t m = 0; m < kCount; ++m) emit(first + m, sums[m]);
}

// emit(m, the sum over k < depth of a(m, k) * b(k)) for each m < count.
template <typename Emit>
HWY_FLATTEN void combine(int64_t count, Scalars a, Vectors b, int64_t depth, Emit emit) {
  int64_t m = 0;
  for (; m + 8 <= count; m += 8) combine_some<8>(m, a, b, depth, emit);
  for (; m + 4 <= count; m += 4) combine_some<4>(m, a, b, depth, emit);
  for (; m < count; ++m) combine_some<1>(m, a, b, depth, emit);
}

}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
