#pragma once

#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_bf16.h>

#include <limits>

#include "kernels/gpu/kernels.h"
#include "kernels/tuned/rows.h"

// What the GPU's kernels are made of: a view of a tensor, sums over a warp or a block, and ways to walk a tensor.
namespace revdarts::kernels::gpu {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = ~0U;
constexpr float kLowest = std::numeric_limits<float>::lowest();

// Rows, as a kernel reads and writes them.
class View {
 public:
  View() = default;
  explicit View(const Tensor& tensor) : View(Rows(tensor)) {}

  __host__ __device__ int count() const { return count_; }
  __host__ __device__ int width() const { return width_; }

  __device__ float operator()(int row, int channel) const {
    return half_ ? __bfloat162float(at<__nv_bfloat16>(row, channel)) : at<float>(row, channel);
  }

  __device__ void set(int row, int channel, float value) const {
    if (half_) {
      at<__nv_bfloat16>(row, channel) = __float2bfloat16(value);
    } else {
      at<float>(row, channel) = value;
    }
  }

  __device__ void add(int row, int channel, float value) const { set(row, channel, (*this)(row, channel) + value); }

 private:
  explicit View(const Rows& rows)
      : data_(rows.data),
        count_(c10::checked_convert<int>(rows.count, "a count of positions")),
        width_(static_cast<int>(rows.width)),
        stride_(static_cast<int>(rows.stride)),
        half_(rows.half) {}

  template <typename Element>
  __device__ Element& at(int row, int channel) const {
    return static_cast<Element*>(data_)[(int64_t{row} * stride_) + channel];
  }

  void* data_ = nullptr;
  int count_ = 0;
  int width_ = 0;
  int stride_ = 0;
  bool half_ = false;
};

struct Sum {
  template <typename Value>
  __device__ Value operator()(Value a, Value b) const {
    return a + b;
  }
};

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Every lane must call it, and gets the result.
template <typename Combine, typename Value>
__device__ Value over_warp(Value value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = Combine()(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

// The same for a block whose warps lie along y.
template <typename Combine, typename Value>
__device__ Value over_block(Value value) {
  __shared__ Value of_warps[kWarp];
  value = over_warp<Combine>(value);
  if (threadIdx.x == 0) of_warps[threadIdx.y] = value;
  __syncthreads();
  value = of_warps[0];
  for (unsigned warp = 1; warp < blockDim.y; ++warp) value = Combine()(value, of_warps[warp]);
  __syncthreads();
  return value;
}

inline unsigned blocks_for(int64_t count, int per_block) { return (count + per_block - 1) / per_block; }

struct Grid {
  dim3 blocks;
  int warps = 8;  // in a block
  size_t shared_bytes = 0;
};

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  if (grid.blocks.x == 0) return;
  kernel<<<grid.blocks, dim3(kWarp, grid.warps), grid.shared_bytes, c10::cuda::getCurrentCUDAStream()>>>(arguments...);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

// Which of all the launch's warps this thread is in.
__device__ inline int warp_number() { return static_cast<int>((blockIdx.x * blockDim.y) + threadIdx.y); }

constexpr int kChannelsPerWarp = 4 * kWarp;

template <typename Work>
__global__ void each_element(int count, int width, const __grid_constant__ Work work) {
  const int row = warp_number();
  if (row >= count) return;
#pragma unroll
  for (int offset = 0; offset < kChannelsPerWarp; offset += kWarp) {
    const int channel = static_cast<int>((blockIdx.y * kChannelsPerWarp) + threadIdx.x) + offset;
    if (channel < width) work(row, channel);
  }
}

// Calls work(row, channel) for each element of the view.
template <typename Work>
void for_each_element(const View& shape, const Work& work) {
  Grid grid;
  grid.blocks = dim3(blocks_for(shape.count(), grid.warps), blocks_for(shape.width(), kChannelsPerWarp));
  launch(each_element<Work>, grid, shape.count(), shape.width(), work);
}

template <typename Work>
__global__ void each_warp(int count, const __grid_constant__ Work work) {
  if (warp_number() < count) work(warp_number(), static_cast<int>(threadIdx.x));
}

// Calls work(index, lane) on all lanes of one warp for each index below `count`.
template <typename Work>
void for_each_warp(int count, const Work& work) {
  Grid grid;
  grid.blocks = blocks_for(count, grid.warps);
  launch(each_warp<Work>, grid, count, work);
}

template <typename Emit>
__global__ void __launch_bounds__(kWarp* kWarp) sum_chunks(View x, int chunk_rows, const __grid_constant__ Emit emit) {
  __shared__ float sums[kWarp][kWarp + 1];
  const int first_channel = static_cast<int>(blockIdx.x) * kWarp;
  const int chunk = static_cast<int>(blockIdx.y);
  const int lane = static_cast<int>(threadIdx.x);
  const int warp = static_cast<int>(threadIdx.y);
  const int end = first_channel + lane < x.width() ? min(x.count(), (chunk + 1) * chunk_rows) : 0;
  float sum = 0;
#pragma unroll 8
  for (int row = (chunk * chunk_rows) + warp; row < end; row += kWarp) sum += x(row, first_channel + lane);
  sums[warp][lane] = sum;
  __syncthreads();
  sum = over_warp<Sum>(sums[lane][warp]);
  if (lane == 0 && first_channel + warp < x.width()) emit(chunk, first_channel + warp, sum);
}

// Calls emit(chunk, channel, sum) with each channel's sum over each chunk of rows.
template <typename Emit>
void sum_rows(const View& x, int chunk_rows, const Emit& emit) {
  const dim3 blocks(blocks_for(x.width(), kWarp), blocks_for(x.count(), chunk_rows));
  launch(sum_chunks<Emit>, {blocks, kWarp}, x, chunk_rows, emit);
}

}  // namespace revdarts::kernels::gpu
