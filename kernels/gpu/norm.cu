#include <ATen/ops/empty.h>

#include "kernels/gpu/launch.cuh"

namespace revdarts::kernels::gpu {
namespace {

constexpr int kMostSplits = 32;

struct Splits {
  explicit Splits(const std::vector<Tensor>& tensors) : count(static_cast<int>(tensors.size())) {
    TORCH_CHECK(count <= kMostSplits, "a GPU pools at most ", kMostSplits, " splits. Set compute.tuned=false");
    for (int i = 0; i < count; ++i) views[i] = View(tensors[i]);
  }

  int count;
  View views[kMostSplits];
};

struct Moments {
  float mean;
  float scale;

  __device__ float normalise(float x) const { return (x - mean) * scale; }
};

// Pools on every read: the cache holds a row from one pass over it to the next.
struct Pooled {
  explicit Pooled(const Pool& pool)
      : splits(pool.splits),
        mean(pool.pooling == Pooling::kMean),
        share(mean ? 1.0F / static_cast<float>(splits.count) : 1.0F) {}

  __host__ __device__ int rows() const { return splits.views[0].count(); }
  __host__ __device__ int width() const { return splits.views[0].width(); }

  __device__ float operator()(int row, int c) const {
    float x = splits.views[0](row, c);
    for (int i = 1; i < splits.count; ++i) x = mean ? x + splits.views[i](row, c) : fmaxf(x, splits.views[i](row, c));
    return x * share;
  }

  __device__ float average(float sum) const { return over_warp<Sum>(sum) / static_cast<float>(width()); }

  __device__ Moments moments(int row, int lane) const {
    float sum = 0;
    for (int c = lane; c < width(); c += kWarp) sum += (*this)(row, c);
    const float centre = average(sum);
    float squares = 0;
    for (int c = lane; c < width(); c += kWarp) {
      const float centred = (*this)(row, c) - centre;
      squares += centred * centred;
    }
    return {centre, 1 / sqrtf(average(squares) + static_cast<float>(kNormEpsilon))};
  }

  // Passes the gradient of the pooled value x to the splits that it came from.
  __device__ void route(float gradient, float x, int row, int c, const Splits& sums) const {
    for (int i = 0; i < splits.count; ++i) {
      if (!mean && i + 1 < splits.count && splits.views[i](row, c) != x) continue;
      sums.views[i].add(row, c, gradient * share);
      if (!mean) return;
    }
  }

  Splits splits;
  bool mean;
  float share;
};

// A warp takes a row. Then the block sums its rows' gradients of the gain and of the bias into a row of `of_blocks`.
__global__ void __launch_bounds__(kWarp* kWarp) norm_backward(const __grid_constant__ Pooled x, View gain, View dy,
                                                              const __grid_constant__ Splits sums, View of_blocks) {
  __shared__ Moments of_rows[kWarp];
  const int lane = static_cast<int>(threadIdx.x);
  if (const int row = warp_number(); row < x.rows()) {
    const Moments moments = x.moments(row, lane);
    if (lane == 0) of_rows[threadIdx.y] = moments;
    float sum = 0;
    float along_x = 0;
    for (int c = lane; c < x.width(); c += kWarp) {
      const float g = dy(row, c) * gain(0, c);
      sum += g;
      along_x += g * moments.normalise(x(row, c));
    }
    const float mean = x.average(sum);
    const float slope = x.average(along_x);
    for (int c = lane; c < x.width(); c += kWarp) {
      const float value = x(row, c);
      x.route(((dy(row, c) * gain(0, c)) - mean - (moments.normalise(value) * slope)) * moments.scale, value, row, c,
              sums);
    }
  }
  __syncthreads();
  const int block = static_cast<int>(blockIdx.x);
  const int rows = min(kWarp, x.rows() - (block * kWarp));
  for (int column = (static_cast<int>(threadIdx.y) * kWarp) + lane; column < of_blocks.width();
       column += kWarp * kWarp) {
    const bool of_gain = column < x.width();
    const int c = of_gain ? column : column - x.width();
    float sum = 0;
#pragma unroll 4
    for (int i = 0; i < rows; ++i) {
      const int row = (block * kWarp) + i;
      sum += dy(row, c) * (of_gain ? of_rows[i].normalise(x(row, c)) : 1);
    }
    of_blocks.set(block, column, sum);
  }
}

View if_defined(const Tensor& tensor) { return tensor.defined() ? View(tensor) : View(); }

}  // namespace

void pooled_norm(const Pool& pool, const Tensor& gain, const Tensor& bias, const Tensor& y) {
  const Pooled x(pool);
  const View gains(gain);
  const View biases(bias);
  const View output(y);
  for_each_warp(x.rows(), [=] __device__(int row, int lane) {
    const Moments moments = x.moments(row, lane);
    for (int c = lane; c < x.width(); c += kWarp) {
      output.set(row, c, fmaf(moments.normalise(x(row, c)), gains(0, c), biases(0, c)));
    }
  });
}

void pooled_norm_backward(const Pool& pool, const Tensor& gain, const Tensor& dy, const NormGradients& sums) {
  const Pooled x(pool);
  const int width = x.width();
  const unsigned blocks = blocks_for(x.rows(), kWarp);
  const bool trains = sums.gain.defined() || sums.bias.defined();
  const Tensor of_blocks = trains ? at::empty({blocks, 2 * width}, gain.options()) : Tensor();
  launch(norm_backward, {blocks, kWarp}, x, View(gain), View(dy), Splits(sums.splits), if_defined(of_blocks));
  if (!trains) return;
  const View gain_sums = if_defined(sums.gain);
  const View bias_sums = if_defined(sums.bias);
  sum_rows(View(of_blocks), static_cast<int>(blocks), [=] __device__(int /*chunk*/, int column, float sum) {
    const View to = column < width ? gain_sums : bias_sums;
    if (to.width() > 0) to.add(0, column % width, sum);
  });
}

}  // namespace revdarts::kernels::gpu
