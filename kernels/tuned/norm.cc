#include "kernels/norm.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

std::vector<Rows> rows_of(const std::vector<Tensor>& tensors) { return {tensors.begin(), tensors.end()}; }

// Pools and centres one position at a time. That is cheap enough for the backward pass to do again.
class PooledRow {
 public:
  explicit PooledRow(const Pool& pool)
      : splits_(rows_of(pool.splits)),
        mean_(pool.pooling == Pooling::kMean),
        share_(mean_ ? 1.0F / static_cast<float>(splits_.size()) : 1.0F),
        width_(splits_.front().width),
        centred_(width_) {}

  // The loops work on copies: a vector's store might change any member, which would then be read again.
  HWY_INLINE void read(int64_t row) {
    row_ = row;
    float* centred = centred_ + 0;
    Row so_far = splits_[0][row];
    for (size_t i = 1; i < splits_.size(); ++i, so_far = centred_.row()) {
      for_each_span(width_, [=, next = splits_[i][row], mean = mean_](Span span) {
        const Vector a = load(so_far, span);
        const Vector b = load(next, span);
        store(mean ? hn::Add(a, b) : hn::Max(a, b), centred + span.at);
      });
    }
    Vector sum = zero();
    for_each_span(width_, [=, &sum, share = splat(share_)](Span span) {
      const Vector x = hn::Mul(load(so_far, span), share);
      sum = hn::Add(sum, x);
      store(x, centred + span.at);
    });
    const Vector mean = splat(average(sum));
    Vector squares = zero();
    for_each_span(width_, [=, &squares](Span span) {
      const Vector x = hn::IfThenElseZero(lanes_of(span), hn::Sub(load(centred + span.at), mean));
      squares = hn::MulAdd(x, x, squares);
      store(x, centred + span.at);
    });
    scale_ = 1 / std::sqrt(average(squares) + static_cast<float>(kNormEpsilon));
  }

  HWY_INLINE Vector normalised(Span span) const { return hn::Mul(load(centred_ + span.at), splat(scale_)); }
  HWY_INLINE float average(Vector sums) const { return sum_of(sums) / static_cast<float>(width_); }

  // Passes a gradient of the centred row, not yet scaled, to the splits that it came from.
  HWY_INLINE void route(Vector gradient, Span span, const std::vector<Rows>& sums) const {
    Vector left = hn::Mul(gradient, splat(scale_ * share_));
    if (mean_ || splits_.size() == 1) {
      for (const Rows& sum : sums) add_to(left, sum[row_], span);
      return;
    }
    Vector largest = load(splits_[0][row_], span);
    for (size_t i = 1; i < splits_.size(); ++i) largest = hn::Max(largest, load(splits_[i][row_], span));
    for (size_t i = 0; i < splits_.size(); ++i) {
      const auto wins = hn::Eq(load(splits_[i][row_], span), largest);
      add_to(hn::IfThenElseZero(wins, left), sums[i][row_], span);
      left = hn::IfThenZeroElse(wins, left);
    }
  }

 private:
  std::vector<Rows> splits_;
  bool mean_;
  float share_;
  int64_t width_;
  Scratch centred_;
  int64_t row_ = 0;
  float scale_ = 0;
};

void pooled_norm(const Pool& pool, const Tensor& gain, const Tensor& bias, const Tensor& y) {
  const Rows output(y);
  const Row gains = Rows(gain)[0];
  const Row biases = Rows(bias)[0];
  for_each_chunk(output.count, output.chunk_size(), [&](Chunk chunk) {
    PooledRow x(pool);
    for (int64_t row = chunk.begin; row < chunk.end; ++row) {
      x.read(row);
      for_each_span(output.width, [&, out = output[row]](Span span) {
        store(hn::MulAdd(x.normalised(span), load(gains, span), load(biases, span)), out, span);
      });
    }
  });
}

void pooled_norm_backward(const Pool& pool, const Tensor& gain, const Tensor& dy, const NormGradients& sums) {
  const Rows gradients(dy);
  const Row gains = Rows(gain)[0];
  const std::vector<Rows> split_sums = rows_of(sums.splits);
  const ChannelSums gain_sums(gradients);
  const ChannelSums bias_sums(gradients);
  for_each_chunk(gradients.count, ChannelSums::kChunkRows, [&](Chunk chunk) {
    PooledRow x(pool);
    for (int64_t row = chunk.begin; row < chunk.end; ++row) {
      x.read(row);
      const Row gradient = gradients[row];
      Vector sum = zero();
      Vector along_x = zero();
      for_each_span(gradients.width, [&](Span span) {
        const Vector g = load(gradient, span);
        const Vector g_times_x = hn::Mul(g, x.normalised(span));
        add_to(g_times_x, gain_sums[chunk], span);
        add_to(g, bias_sums[chunk], span);
        sum = hn::MulAdd(g, load(gains, span), sum);
        along_x = hn::MulAdd(g_times_x, load(gains, span), along_x);
      });
      const Vector mean = splat(x.average(sum));
      const Vector slope = splat(x.average(along_x));
      for_each_span(gradients.width, [&](Span span) {
        const Vector centred = hn::MulSub(load(gradient, span), load(gains, span), mean);
        x.route(hn::NegMulAdd(x.normalised(span), slope, centred), span, split_sums);
      });
    }
  });
  if (sums.gain.defined()) gain_sums.add_all_to(sums.gain);
  if (sums.bias.defined()) bias_sums.add_all_to(sums.bias);
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(pooled_norm);
void tuned::pooled_norm(const Pool& pool, const Tensor& gain, const Tensor& bias, const Tensor& y) {
  REVDARTS_KERNEL(y, pooled_norm)(pool, gain, bias, y);
}

HWY_EXPORT(pooled_norm_backward);
void tuned::pooled_norm_backward(const Pool& pool, const Tensor& gain, const Tensor& dy, const NormGradients& sums) {
  REVDARTS_KERNEL(dy, pooled_norm_backward)(pool, gain, dy, sums);
}

}  // namespace revdarts::kernels
#endif
