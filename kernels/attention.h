#pragma once

#include "kernels/path.h"

namespace revdarts::kernels {

// Multi-head scaled dot-product attention. Heads lie side by side along the channels.
struct Attention {
  Tensor queries;  // [batch, query time, width]
  Tensor keys;     // [batch, key time, width]
  Tensor values;   // [batch, key time, width]
  int64_t heads = 1;
  Tensor key_lengths;   // [batch]: keys from there on are padding. Undefined: none are
  bool causal = false;  // query t sees keys up to t; `key_lengths` must then be undefined
};

struct AttentionGradients {
  Tensor queries;
  Tensor keys;
  Tensor values;
};

namespace plain {
Tensor attend(const Attention& attention);  // differentiable
// The same over the keys that `visible` marks, in place of lengths and causality: [batch, heads, query time, key time].
Tensor attend(const Attention& attention, const Tensor& visible);
// The softmax itself, [batch, heads, query time, key time]. `bias`, if defined, joins the products before their
// scaling.
Tensor attention_weights(const Attention& attention, const Tensor& bias = {});

// [batch, time, width] as [batch, heads, time, head width], and back.
inline Tensor by_head(const Tensor& x, int64_t heads) { return x.unflatten(-1, {heads, -1}).transpose(1, 2); }
inline Tensor join_heads(const Tensor& x) { return x.transpose(1, 2).flatten(2); }
}  // namespace plain

// Exact attention in chunks of queries and keys, with memory linear in the length: LibTorch's fused kernel.
namespace chunked {
void attend(const Attention& attention, const Tensor& y);
void attend_backward(const Attention& attention, const Tensor& dy, const AttentionGradients& gradients);
}  // namespace chunked

// These hold one head's weights for a whole sentence, and leave longer sequences to the chunked ones.
namespace tuned {
void attend(const Attention& attention, const Tensor& y);
void attend_backward(const Attention& attention, const Tensor& dy, const AttentionGradients& gradients);
}  // namespace tuned

}  // namespace revdarts::kernels
