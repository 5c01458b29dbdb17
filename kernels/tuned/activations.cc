#include "kernels/activations.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/activations.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector sigmoid(Vector x) {
  return hn::Div(splat(1), hn::Add(splat(1), exponential(hn::Min(hn::Neg(x), splat(60)))));
}

void relu(const Tensor& x, const Tensor& y) {
  const Rows input(x);
  const Rows output(y);
  for_each_row(input, [&](int64_t row) {
    for_each_span(input.width, [in = input.walk(row), out = output.walk(row)](Span span) {
      store(hn::ZeroIfNegative(load(in, span)), out, span);
    });
  });
}

void relu_backward(const Tensor& x, const Tensor& dy, const Tensor& dx) {
  const Rows input(x);
  const Rows from(dy);
  const Rows to(dx);
  for_each_row(input, [&](int64_t row) {
    for_each_span(input.width, [in = input.walk(row), gradient = from.walk(row), out = to.walk(row)](Span span) {
      store(hn::IfThenElseZero(hn::Gt(load(in, span), zero()), load(gradient, span)), out, span);
    });
  });
}

void glu(const Tensor& x, const Tensor& y) {
  const Rows input(x);
  const Rows output(y);
  for_each_row(input, [&](int64_t row) {
    for_each_span(output.width,
                  [values = input.walk(row), gates = input[row] + output.width, out = output.walk(row)](Span span) {
                    store(hn::Mul(load(values, span), sigmoid(load(gates, span))), out, span);
                  });
  });
}

void glu_backward(const Tensor& x, const Tensor& dy, const Tensor& dx) {
  const Rows input(x);
  const Rows from(dy);
  const Rows to(dx);
  for_each_row(input, [&](int64_t row) {
    for_each_span(from.width,
                  [in = input.walk(row), gradient = from.walk(row), out = to.walk(row), half = from.width](Span span) {
                    const Vector gate = sigmoid(load(in + half, span));
                    const Vector through_gate = hn::Mul(load(gradient, span), gate);
                    store(through_gate, out, span);
                    store(hn::Mul(hn::Mul(through_gate, load(in, span)), hn::Sub(splat(1), gate)), out + half, span);
                  });
  });
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(relu);
void tuned::relu(const Tensor& x, const Tensor& y) { REVDARTS_KERNEL(x, relu)(x, y); }

HWY_EXPORT(relu_backward);
void tuned::relu_backward(const Tensor& x, const Tensor& dy, const Tensor& dx) {
  REVDARTS_KERNEL(x, relu_backward)(x, dy, dx);
}

HWY_EXPORT(glu);
void tuned::glu(const Tensor& x, const Tensor& y) { REVDARTS_KERNEL(x, glu)(x, y); }

HWY_EXPORT(glu_backward);
void tuned::glu_backward(const Tensor& x, const Tensor& dy, const Tensor& dx) {
  REVDARTS_KERNEL(x, glu_backward)(x, dy, dx);
}

}  // namespace revdarts::kernels
#endif
