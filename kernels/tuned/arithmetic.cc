#include "kernels/arithmetic.h"

#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

void write_scaled(const Tensor& y, const Tensor& x, double scale, Write write) {
  const Rows to(y);
  const Rows from(x);
  const auto factor = static_cast<float>(scale);
  for_each_row(from, [&](int64_t row) {
    for_each_span(from.width, [=, in = from.walk(row), out = to.walk(row)](Span span) {
      store(hn::MulAdd(load(in, span), splat(factor), write == Write::kAdd ? load(out, span) : zero()), out, span);
    });
  });
}

void add_channel_sums(const Tensor& sum, const Tensor& x) {
  const Rows from(x);
  const ChannelSums sums(from);
  for_each_chunk(from.count, ChannelSums::kChunkRows, [&](Chunk chunk) {
    constexpr int64_t kRowsAtOnce = 8;
    for (int64_t first = chunk.begin; first < chunk.end; first += kRowsAtOnce) {
      const int64_t last = std::min(chunk.end, first + kRowsAtOnce);
      for_each_span(from.width, [&](Span span) {
        Vector total = zero();
        for (int64_t row = first; row < last; ++row) total = hn::Add(total, load(from[row], span));
        add_to(total, sums[chunk], span);
      });
    }
  });
  sums.add_all_to(sum);
}

double inner_product(const Tensor& a, const Tensor& b) {
  const Rows left(a);
  const Rows right(b);
  std::vector<double> sums(divide_up(left.count, left.chunk_size()));
  for_each_chunk(left.count, left.chunk_size(), [&](Chunk chunk) {
    double total = 0;
    for (int64_t row = chunk.begin; row < chunk.end; ++row) {
      Vector products = zero();
      for_each_span(left.width, [&, x = left.walk(row), y = right.walk(row)](Span span) {
        products = hn::MulAdd(load(x, span), load(y, span), products);
      });
      total += sum_of(products);
    }
    sums[chunk.index] = total;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

std::vector<double> dots(std::span<const Factors> pairs) {
  std::vector<double> results;
  for (const auto& [left, right] : pairs) results.push_back(inner_product(left, right));
  return results;
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(write_scaled);
void tuned::write_scaled(const Tensor& y, const Tensor& x, double scale, Write write) {
  REVDARTS_KERNEL(x, write_scaled)(y, x, scale, write);
}

HWY_EXPORT(add_channel_sums);
void tuned::add_channel_sums(const Tensor& sum, const Tensor& x) { REVDARTS_KERNEL(x, add_channel_sums)(sum, x); }

HWY_EXPORT(dots);
std::vector<double> tuned::dots(std::span<const Factors> pairs) {
  return REVDARTS_KERNEL(pairs.front().left, dots)(pairs);
}

}  // namespace revdarts::kernels
#endif
