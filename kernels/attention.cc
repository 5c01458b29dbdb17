#include "kernels/attention.h"

#include <ATen/ops/scaled_dot_product_attention.h>

#include "kernels/padding.h"

namespace revdarts::kernels {

Tensor plain::attend(const Attention& attention) {
  const auto by_head = [&](const Tensor& x) { return x.unflatten(-1, {attention.heads, -1}).transpose(1, 2); };
  std::optional<Tensor> visible;
  if (attention.key_lengths.defined()) {
    visible = real_positions(attention.key_lengths, attention.keys.size(1)).unsqueeze(1).unsqueeze(1);
  }
  const Tensor mixed = at::scaled_dot_product_attention(by_head(attention.queries), by_head(attention.keys),
                                                        by_head(attention.values), visible, 0, attention.causal);
  return mixed.transpose(1, 2).flatten(2);
}

}  // namespace revdarts::kernels
