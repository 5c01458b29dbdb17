#pragma once

#include "kernels/path.h"

namespace revdarts::kernels {

// The positions that a convolution at time t reads: t - before() + j for each tap j. Those outside the sentence,
// padding included, read as zero.
struct Window {
  int64_t taps = 1;
  bool causal = false;
  Tensor lengths;  // [batch], or undefined if padding needs no mask

  int64_t before() const { return causal ? taps - 1 : taps / 2; }
  Window over(const Tensor& sentence_lengths) const { return {taps, causal, sentence_lengths}; }
};

namespace plain {
// [batch, time, taps * width]: each position's window side by side. A convolution is a linear map of that.
Tensor unfold(const Tensor& x, const Window& window);

// Dynamic convolution (Wu et al. 2019). `logits` is [batch, time, heads * taps]; a tap that reads zero keeps its share
// of the softmax.
Tensor dynamic_convolution(const Tensor& x, const Tensor& logits, const Window& window);

// The same, given the result of `unfold`.
Tensor mix_windows(const Tensor& windows, const Tensor& logits, int64_t taps);
}  // namespace plain

namespace tuned {
void unfold(const Tensor& x, const Window& window, const Tensor& y);
void unfold_backward(const Window& window, const Tensor& dy, const Tensor& dx);

void dynamic_convolution(const Tensor& x, const Tensor& logits, const Window& window, const Tensor& y);
void dynamic_convolution_backward(const Tensor& x, const Tensor& logits, const Window& window, const Tensor& dy,
                                  const Tensor& dx, const Tensor& dlogits);
}  // namespace tuned

}  // namespace revdarts::kernels
