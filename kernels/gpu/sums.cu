#include <ATen/ops/empty.h>

#include "kernels/gpu/launch.cuh"

namespace revdarts::kernels::gpu {
namespace {

constexpr int kBlocksPerDot = 128;
constexpr int kDotsAtOnce = 32;

struct Operands {
  View left[kDotsAtOnce];
  View right[kDotsAtOnce];
};

__global__ void partial_dots(const __grid_constant__ Operands operands, double* sums) {
  const View left = operands.left[blockIdx.y];
  const View right = operands.right[blockIdx.y];
  double total = 0;
  for (int row = warp_number(); row < left.count(); row += static_cast<int>(gridDim.x * blockDim.y)) {
    float sum = 0;
#pragma unroll 4
    for (int c = static_cast<int>(threadIdx.x); c < left.width(); c += kWarp) sum += left(row, c) * right(row, c);
    total += sum;
  }
  total = over_block<Sum>(total);
  if (threadIdx.x == 0 && threadIdx.y == 0) sums[(blockIdx.y * gridDim.x) + blockIdx.x] = total;
}

// One block for each row. With z the logits and q the smoothed target, the loss is logsumexp(z) - <q, z>.
__global__ void row_losses(View logits, const int64_t* targets, CrossEntropy how, View gradient, LossSums* losses) {
  const int row = static_cast<int>(blockIdx.x);
  const int first = static_cast<int>((threadIdx.y * kWarp) + threadIdx.x);
  const int step = static_cast<int>(blockDim.y) * kWarp;
  const int size = logits.width();
  const int64_t target = targets[row];
  if (target == how.ignored_target) {
    for (int c = first; c < gradient.width(); c += step) gradient.set(row, c, 0);
    if (first == 0) losses[row] = {0, 0};
    return;
  }
  float largest = kLowest;
  float sum = 0;
#pragma unroll 4
  for (int c = first; c < size; c += step) {
    largest = fmaxf(largest, logits(row, c));
    sum += logits(row, c);
  }
  largest = over_block<Max>(largest);
  const double mean = over_block<Sum>(sum) / static_cast<double>(size);
  float total = 0;
#pragma unroll 4
  for (int c = first; c < size; c += step) total += expf(logits(row, c) - largest);
  total = over_block<Sum>(total);
  if (first == 0) {
    const double log_total = largest + log(static_cast<double>(total));
    const double of_target = logits(row, static_cast<int>(target));
    losses[row] = {log_total - ((1 - how.smoothing) * of_target) - (how.smoothing * mean), log_total - of_target};
  }
  const auto scale = static_cast<float>(how.gradient_scale / total);
  const auto uniform = static_cast<float>(how.gradient_scale * how.smoothing / size);
  const auto peak = static_cast<float>(how.gradient_scale * (1 - how.smoothing));
  for (int c = first; c < gradient.width(); c += step) {
    gradient.set(row, c, (expf(logits(row, c) - largest) * scale) - uniform - (c == target ? peak : 0));
  }
}

}  // namespace

void add_channel_sums(const Tensor& sum, const Tensor& x) {
  constexpr int kChunkRows = 256;
  const View from(x);
  if (from.count() <= 2 * kChunkRows) {
    const View to(sum);
    return sum_rows(from, from.count(), [=] __device__(int /*chunk*/, int c, float total) { to.add(0, c, total); });
  }
  const Tensor of_chunks = at::empty({blocks_for(from.count(), kChunkRows), from.width()}, sum.options());
  const View to(of_chunks);
  sum_rows(from, kChunkRows, [=] __device__(int chunk, int c, float total) { to.set(chunk, c, total); });
  add_channel_sums(sum, of_chunks);
}

std::vector<double> dots(std::span<const Factors> pairs) {
  const auto count = static_cast<int>(pairs.size());
  const Tensor partial = at::empty({count, kBlocksPerDot}, pairs.front().left.options().dtype(at::kDouble));
  for (int first = 0; first < count; first += kDotsAtOnce) {
    const int size = std::min(kDotsAtOnce, count - first);
    Operands operands;
    for (int i = 0; i < size; ++i) {
      operands.left[i] = View(pairs[first + i].left);
      operands.right[i] = View(pairs[first + i].right);
    }
    launch(partial_dots, {dim3(kBlocksPerDot, size)}, operands, partial.data_ptr<double>() + (first * kBlocksPerDot));
  }
  const Tensor sums = partial.cpu().sum(1);
  return {sums.const_data_ptr<double>(), sums.const_data_ptr<double>() + count};
}

LossSums cross_entropy(const Tensor& logits, const Tensor& targets, const CrossEntropy& how, const Tensor& gradient) {
  const View rows(logits);
  const Tensor losses = at::empty({rows.count(), 2}, logits.options().dtype(at::kDouble));
  launch(row_losses, {dim3(rows.count()), 16}, rows, targets.const_data_ptr<int64_t>(), how,
         gradient.defined() ? View(gradient) : View(), static_cast<LossSums*>(losses.data_ptr()));
  return *static_cast<const LossSums*>(losses.sum(0).cpu().const_data_ptr());
}

}  // namespace revdarts::kernels::gpu
