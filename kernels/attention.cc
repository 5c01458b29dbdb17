#include "kernels/attention.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <cmath>

#include "kernels/autograd.h"
#include "kernels/padding.h"

namespace revdarts::kernels {
namespace {

// Float, so that a result is rounded once as in our own kernels, and aligned, as a GPU's fused attention needs.
Tensor fresh_floats(const Tensor& x) {
  return x.to(at::kFloat, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::Contiguous);
}

Recording record(const Attention& attention) {
  const auto attend = [&](const std::vector<Tensor>& in) {
    return plain::attend({in[0], in[1], in[2], attention.heads, attention.key_lengths, attention.causal});
  };
  return {attend, {fresh_floats(attention.queries), fresh_floats(attention.keys), fresh_floats(attention.values)}};
}

}  // namespace

Tensor plain::attend(const Attention& attention) {
  if (!attention.key_lengths.defined()) return attend(attention, {});
  return attend(attention, real_positions(attention.key_lengths, attention.keys.size(1)).unsqueeze(1).unsqueeze(1));
}

Tensor plain::attend(const Attention& attention, const Tensor& visible) {
  // A GPU's fused attention faults on channel slices that are not aligned.
  const auto split = [&](const Tensor& x) {
    return by_head(x.is_cpu() ? x : x.clone(at::MemoryFormat::Contiguous), attention.heads);
  };
  return join_heads(
      at::scaled_dot_product_attention(split(attention.queries), split(attention.keys), split(attention.values),
                                       visible.defined() ? std::optional(visible) : std::nullopt, 0, attention.causal));
}

Tensor plain::attention_weights(const Attention& attention, const Tensor& bias) {
  const Tensor queries = by_head(attention.queries, attention.heads);
  Tensor logits = queries.matmul(by_head(attention.keys, attention.heads).mT());
  if (bias.defined()) logits = logits + bias;
  Tensor visible = at::ones({logits.size(2), logits.size(3)}, logits.options().dtype(at::kBool));
  if (attention.causal) visible = visible.tril();
  if (attention.key_lengths.defined()) {
    visible = real_positions(attention.key_lengths, logits.size(3)).unsqueeze(1).unsqueeze(1);
  }
  return (logits / std::sqrt(queries.size(-1))).masked_fill(~visible, -INFINITY).softmax(-1);
}

void chunked::attend(const Attention& attention, const Tensor& y) { y.copy_(record(attention).value()); }

void chunked::attend_backward(const Attention& attention, const Tensor& dy, const AttentionGradients& gradients) {
  record(attention).backward(fresh_floats(dy),
                             {gradients.queries.zero_(), gradients.keys.zero_(), gradients.values.zero_()});
}

}  // namespace revdarts::kernels
