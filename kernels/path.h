#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>

namespace revdarts {

using at::Tensor;

class ComputeSettings;

namespace kernels {

// Where and how tensors are computed. Tensors are [batch, time, channel]; kernels also take channel slices of them.
struct Path {
  at::Device device = at::kCPU;
  at::ScalarType type = at::kFloat;  // of the operands of matrix products
  bool tuned = false;                // our own kernels, or their plain LibTorch twins
  bool integers = false;             // quantised weights are multiplied as integers, not as the floats they stand for

  at::TensorOptions compute() const { return at::TensorOptions(device).dtype(type); }
  // For what must not lose bits: weights, gradients and the residual stream.
  at::TensorOptions full() const { return compute().dtype(type == at::kDouble ? at::kDouble : at::kFloat); }
  std::string description() const;
};

enum class Write : uint8_t { kReplace, kAdd };

Path training_path(const ComputeSettings& settings);
Path inference_path(const ComputeSettings& settings);

bool cpu_has_bfloat16();

// Sizes the one pool that tensor work runs on, and returns its size.
int use_threads(const ComputeSettings& settings);

// The most that tensors on the path's device could take, where so many processes share the host.
int64_t memory_limit_bytes(const Path& path, int sharers = 1);

// The most that tensors on the path's GPU have taken at one time, or 0 on the CPU.
int64_t peak_gpu_bytes(const Path& path);

// An uninitialised tensor like `x` with another number of channels.
Tensor empty_channels(const Tensor& x, int64_t channels, const at::TensorOptions& options);

}  // namespace kernels
}  // namespace revdarts
