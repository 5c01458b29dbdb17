#pragma once

#include "kernels/path.h"

namespace revdarts::kernels {

// Makes CPU tensors reuse the memory of freed ones. With batches of ever-changing shape, the system's allocator
// maps and faults in fresh pages at every step, and its heap creeps upwards.
void reuse_tensor_memory();

// Memory that lives as long as a model. It comes from the system's allocator, which does not round sizes up, and so
// does not pin the pages that a step's tensors reuse.
Tensor lasting_bytes(int64_t count);
// The same for weights and their like, on any device. Among a step's tensors their size would shift how those are
// packed.
Tensor lasting_zeros(at::IntArrayRef shape, const at::TensorOptions& options);

}  // namespace revdarts::kernels
