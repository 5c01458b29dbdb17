#include "kernels/convolution.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include "kernels/padding.h"

namespace revdarts::kernels {

Tensor plain::unfold(const Tensor& x, const Window& window) {
  const int64_t time = x.size(1);
  const Tensor masked = window.lengths.defined() ? x * real_positions(window.lengths, time).unsqueeze(-1) : x;
  const Tensor padded = at::constant_pad_nd(masked, {0, 0, window.before(), window.taps - 1 - window.before()});
  std::vector<Tensor> shifted(window.taps);
  for (int64_t tap = 0; tap < window.taps; ++tap) shifted[tap] = padded.narrow(1, tap, time);
  return at::cat(shifted, -1);
}

Tensor plain::mix_windows(const Tensor& windows, const Tensor& logits, int64_t taps) {
  const int64_t heads = logits.size(-1) / taps;
  const Tensor weights = logits.unflatten(-1, {heads, taps}).softmax(-1).transpose(-1, -2);  // [.., taps, heads]
  return (windows.unflatten(-1, {taps, heads, -1}) * weights.unsqueeze(-1)).sum(2).flatten(2);
}

Tensor plain::dynamic_convolution(const Tensor& x, const Tensor& logits, const Window& window) {
  return mix_windows(unfold(x, window), logits, window.taps);
}

}  // namespace revdarts::kernels
