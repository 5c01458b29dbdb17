#include "kernels/convolution.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/unfold.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

void unfold(const Tensor& x, const Window& window, const Tensor& y) {
  const Rows input(x);
  const Rows output(y);
  TORCH_CHECK(input.half == output.half && input.stride == input.width, "a window must be one run of memory");
  const int64_t time = x.size(1);
  const SentenceLengths lengths(window.lengths, time);
  const int64_t tap_bytes = input.width * input[0].element_bytes();
  for_each_row(input, [&](int64_t row) {
    const int64_t start = (row % time) - window.before();
    const int64_t first = std::max<int64_t>(0, -start);
    const int64_t last = std::clamp(lengths[row / time] - start, first, window.taps);
    std::byte* out = output[row].data;
    std::memset(out, 0, first * tap_bytes);
    std::memcpy(out + (first * tap_bytes), input[row - window.before() + first].data, (last - first) * tap_bytes);
    std::memset(out + (last * tap_bytes), 0, (window.taps - last) * tap_bytes);
  });
}

void unfold_backward(const Window& window, const Tensor& dy, const Tensor& dx) {
  const Rows from(dy);
  const Rows to(dx);
  const int64_t time = dx.size(1);
  const SentenceLengths lengths(window.lengths, time);
  for_each_row(to, [&](int64_t row) {
    // Tap j of the position `reader - j` read this one.
    const int64_t reader = (row % time) + window.before();
    const int64_t first = std::max<int64_t>(0, reader - time + 1);
    const int64_t last = row % time < lengths[row / time] ? std::min(window.taps, reader + 1) : first;
    const Row first_tap = from[row + window.before() - first] + (first * to.width);
    for_each_span(to.width, [=, next = to.width - from.stride, out = to[row]](Span span) {
      Vector sum = zero();
      for (int64_t j = 0; j < last - first; ++j) sum = hn::Add(sum, load(first_tap + (j * next), span));
      store(sum, out, span);
    });
  });
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(unfold);
void tuned::unfold(const Tensor& x, const Window& window, const Tensor& y) { REVDARTS_KERNEL(x, unfold)(x, window, y); }

HWY_EXPORT(unfold_backward);
void tuned::unfold_backward(const Window& window, const Tensor& dy, const Tensor& dx) {
  REVDARTS_KERNEL(dy, unfold_backward)(window, dy, dx);
}

}  // namespace revdarts::kernels
#endif
