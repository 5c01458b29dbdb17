#include "kernels/stream.h"

#include <atomic>

#include "kernels/hash.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/stream.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

using WordVector = hn::Vec<Words>;

HWY_INLINE WordVector words(uint32_t value) { return hn::Set(Words(), value); }

HWY_INLINE WordVector hash32(WordVector x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), words(kHashFirstFactor));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), words(kHashSecondFactor));
  return hn::Xor(x, hn::ShiftRight<15>(x));
}

// start + place * kHashStride, for each place that the span covers.
HWY_INLINE WordVector counters(uint32_t start, Span span) {
  return hn::Add(words(start + (static_cast<uint32_t>(span.at) * kHashStride)),
                 hn::Mul(hn::Iota(Words(), 0), words(kHashStride)));
}

// The mask of one position.
class RowDropout {
 public:
  RowDropout(const Dropout& dropout, int64_t sentence, int64_t time)
      : threshold_(dropout.threshold()), scale_(static_cast<float>(dropout.scale())) {
    const uint64_t key = dropout.key.bits();
    const uint32_t of_sentence = kernels::hash32(static_cast<uint32_t>(key + dropout.first_sentence + sentence));
    start_ = kernels::hash32(static_cast<uint32_t>(of_sentence + (key >> 32) + time));
  }

  HWY_INLINE Vector operator()(Vector x, Span span) const {
    if (threshold_ == 0) return x;
    const auto dropped = hn::RebindMask(kFloats, hn::Lt(hash32(counters(start_, span)), words(threshold_)));
    return hn::Mul(x, hn::IfThenZeroElse(dropped, splat(scale_)));
  }

 private:
  uint32_t threshold_;
  float scale_;
  uint32_t start_;
};

void apply_dropout(const Tensor& x, const Dropout& dropout, const Tensor& y) {
  const Rows input(x);
  const Rows output(y);
  const int64_t time = x.size(1);
  for_each_row(input, [&](int64_t row) {
    const RowDropout drop(dropout, row / time, row % time);
    for_each_span(input.width, [drop, in = input.walk(row), out = output.walk(row)](Span span) {
      store(drop(load(in, span), span), out, span);
    });
  });
}

void update_stream(const Tensor& stream, const Tensor& update, const StreamUpdate& how, const Tensor& result) {
  const Rows before(stream);
  const Rows change(update);
  const Rows after(result);
  const int64_t time = stream.size(1);
  for_each_row(before, [&](int64_t row) {
    const RowDropout drop(how.dropout, row / time, row % time);
    for_each_span(before.width, [=, old = before.walk(row), in = change.walk(row), out = after.walk(row)](Span span) {
      const Vector dropped = drop(load(in, span), span);
      if (!how.on_grid) return store(hn::MulAdd(dropped, splat(how.sign), load(old, span)), out, span);
      const Vector points = hn::Round(hn::Mul(dropped, splat(kGridPointsPerUnit)));
      const Vector sum = hn::MulAdd(points, splat(how.sign / kGridPointsPerUnit), load(old, span));
      store(hn::IfThenElse(hn::Lt(hn::Abs(sum), splat(kGridRange)), sum, hn::NaN(kFloats)), out, span);
    });
  });
}

uint32_t grid_checksum(const Tensor& stream) {
  const Rows rows(stream);
  std::atomic<uint32_t> checksum = 0;
  for_each_chunk(rows.count, rows.chunk_size(), [&](Chunk chunk) {
    WordVector total = words(0);
    for (int64_t row = chunk.begin; row < chunk.end; ++row) {
      const uint32_t start = static_cast<uint32_t>(row * rows.width) * kHashStride;
      for_each_span(rows.width, [&](Span span) {
        const auto points = hn::ConvertTo(Integers(), hn::Mul(load(rows[row], span), splat(kGridPointsPerUnit)));
        const WordVector hashes = hash32(hn::Add(hn::BitCast(Words(), points), counters(start, span)));
        total = hn::Add(total, hn::IfThenElseZero(hn::FirstN(Words(), span.count), hashes));
      });
    }
    checksum += hn::ReduceSum(Words(), total);
  });
  return checksum;
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(apply_dropout);
void tuned::apply_dropout(const Tensor& x, const Dropout& dropout, const Tensor& y) {
  REVDARTS_KERNEL(x, apply_dropout)(x, dropout, y);
}

HWY_EXPORT(update_stream);
void tuned::update_stream(const Tensor& stream, const Tensor& update, const StreamUpdate& how, const Tensor& result) {
  REVDARTS_KERNEL(stream, update_stream)(stream, update, how, result);
}

HWY_EXPORT(grid_checksum);
uint32_t tuned::grid_checksum(const Tensor& stream) { return REVDARTS_KERNEL(stream, grid_checksum)(stream); }

}  // namespace revdarts::kernels
#endif
