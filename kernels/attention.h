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
}

// For sentences: one thread takes a whole one, and the backward pass holds one head's weights at a time.
namespace tuned {
void attend(const Attention& attention, const Tensor& y);
void attend_backward(const Attention& attention, const Tensor& dy, const AttentionGradients& gradients);
}  // namespace tuned

}  // namespace revdarts::kernels
