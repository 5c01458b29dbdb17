// A softmax along one row, in two halves. Included once for each instruction set, like simd-inl.h.
#if defined(REVDARTS_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef REVDARTS_SOFTMAX_INL_H
#undef REVDARTS_SOFTMAX_INL_H
#else
#define REVDARTS_SOFTMAX_INL_H
#endif

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {

HWY_INLINE float largest_of(Row row, int64_t size) {
  Vector maxima = splat(kMasked);
  for_each_span(size, [&](Span span) { maxima = hn::MaskedMaxOr(maxima, lanes_of(span), maxima, load(row, span)); });
  return hn::ReduceMax(kFloats, maxima);
}

// Leaves e^(logit - largest) in the row, and returns the sum of those.
HWY_INLINE float exponentiate(Row row, int64_t size, float largest) {
  Vector total = zero();
  for_each_span(size, [&](Span span) {
    const Vector power = hn::IfThenElseZero(lanes_of(span), exponential(hn::Sub(load(row, span), splat(largest))));
    total = hn::Add(total, power);
    store(power, row, span);
  });
  return sum_of(total);
}

}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
