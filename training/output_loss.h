#pragma once

#include <functional>

#include "kernels/cross_entropy.h"
#include "supernet/linear.h"

namespace revdarts {

struct OutputLoss {
  kernels::LossSums sums;
  Tensor gradient;  // of `hidden`, if there is a backward pass
};

// Sees the logits of the positions from `first` on. It may return a gradient to add to theirs.
using LogitsReader = std::function<Tensor(const Tensor& logits, int64_t first)>;

// The output layer, its loss and their gradients, on a chunk of positions at a time: a large batch's logits never exist
// whole. `hidden` is [positions, channels].
OutputLoss output_loss(const kernels::Path& path, const PackedLinear& layer, const Tensor& hidden,
                       const Tensor& targets, const kernels::CrossEntropy& how, bool backward,
                       const LogitsReader& reader);

}  // namespace revdarts
