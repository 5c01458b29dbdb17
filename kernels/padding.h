#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>

#include "kernels/path.h"

namespace revdarts::kernels::plain {

// [batch, time]: true at real positions, false at padding.
inline Tensor real_positions(const Tensor& lengths, int64_t time) {
  return at::arange(time, lengths.options()) < lengths.unsqueeze(1);
}

}  // namespace revdarts::kernels::plain
