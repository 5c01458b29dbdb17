#pragma once

namespace revdarts::kernels {

// Makes CPU tensors reuse the memory of freed ones. With batches of ever-changing shape, the system's allocator
// maps and faults in fresh pages at every step, and its heap creeps upwards.
void reuse_tensor_memory();

}  // namespace revdarts::kernels
