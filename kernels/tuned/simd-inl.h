// Vector building blocks, compiled once for each instruction set. Highway includes a kernel's file again for each
// one, and flips HWY_TARGET_TOGGLE in between.
#if defined(REVDARTS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef REVDARTS_SIMD_INL_H
#undef REVDARTS_SIMD_INL_H
#else
#define REVDARTS_SIMD_INL_H
#endif

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

#include <array>
#include <numbers>

#include "kernels/tuned/parallel.h"
#include "kernels/tuned/rows.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
using Halves = hn::Rebind<hwy::bfloat16_t, Floats>;
using Integers = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;

constexpr Floats kFloats;
constexpr int64_t kLanes = hn::MaxLanes(kFloats);

// Below any logit, and still finite after a subtraction.
constexpr float kMasked = -1e30F;

// The channels that one vector covers.
struct Span {
  int64_t at = 0;
  int64_t count = kLanes;
};

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector zero() { return hn::Zero(kFloats); }
HWY_INLINE float sum_of(Vector v) { return hn::ReduceSum(kFloats, v); }
HWY_INLINE auto lanes_of(Span span) { return hn::FirstN(kFloats, span.count); }

HWY_INLINE Vector load(const float* floats) { return hn::LoadU(kFloats, floats); }
HWY_INLINE void store(Vector v, float* floats) { hn::StoreU(v, kFloats, floats); }

// Lanes beyond the span read as zero.
HWY_INLINE Vector load(Row row, Span span) {
  if (row.half) {
    const auto* from = reinterpret_cast<const hwy::bfloat16_t*>(row.data) + span.at;
    return hn::PromoteTo(kFloats,
                         span.count == kLanes ? hn::LoadU(Halves(), from) : hn::LoadN(Halves(), from, span.count));
  }
  const auto* from = reinterpret_cast<const float*>(row.data) + span.at;
  return span.count == kLanes ? load(from) : hn::LoadN(kFloats, from, span.count);
}

HWY_INLINE void store(Vector v, Row row, Span span) {
  if (row.half) {
    auto* to = reinterpret_cast<hwy::bfloat16_t*>(row.data) + span.at;
    const auto halves = hn::DemoteTo(Halves(), v);
    span.count == kLanes ? hn::StoreU(halves, Halves(), to) : hn::StoreN(halves, Halves(), to, span.count);
    return;
  }
  auto* to = reinterpret_cast<float*>(row.data) + span.at;
  span.count == kLanes ? store(v, to) : hn::StoreN(v, kFloats, to, span.count);
}

HWY_INLINE void add_to(Vector v, Row row, Span span) { store(hn::Add(load(row, span), v), row, span); }

template <typename Work>
HWY_INLINE HWY_FLATTEN void for_each_span(int64_t width, const Work& work) {
  int64_t at = 0;
  for (; at + kLanes <= width; at += kLanes) work(Span{at, kLanes});
  if (at < width) work(Span{at, width - at});
}

template <typename Work>
void for_each_row(const Rows& rows, const Work& work) {
  for_each_chunk(rows.count, rows.chunk_size(), [&](Chunk chunk) HWY_FLATTEN {
    for (int64_t row = chunk.begin; row < chunk.end; ++row) work(row);
  });
}

// Zeroed floats of one thread, with a spare vector at the end so that a load may run over.
class Scratch {
 public:
  explicit Scratch(int64_t size) : floats_(hwy::AllocateAligned<float>(size + kLanes)) {
    std::fill_n(floats_.get(), size + kLanes, 0.0F);
  }

  float* operator+(int64_t offset) const { return floats_.get() + offset; }
  Row row(int64_t offset = 0) const { return Row(*this + offset); }

 private:
  hwy::AlignedFreeUniquePtr<float[]> floats_;  // NOLINT(modernize-avoid-c-arrays): Highway's type for a buffer
};

// Sums over all positions, with one row of partial sums for each chunk of them.
class ChannelSums {
 public:
  static constexpr int64_t kChunkRows = 128;

  explicit ChannelSums(const Rows& rows)
      : width_(rows.width),
        stride_(round_up(width_, 16)),
        chunks_(divide_up(rows.count, kChunkRows)),
        floats_(chunks_ * stride_) {}

  Row operator[](Chunk chunk) const { return floats_.row(chunk.index * stride_); }

  void add_all_to(const Tensor& sum) const {
    for_each_span(width_, [&, out = Rows(sum)[0]](Span span) {
      Vector total = zero();
      for (int64_t chunk = 0; chunk < chunks_; ++chunk)
        total = hn::Add(total, load(floats_.row(chunk * stride_), span));
      add_to(total, out, span);
    });
  }

 private:
  int64_t width_;
  int64_t stride_;  // whole cache lines, so that threads share none
  int64_t chunks_;
  Scratch floats_;
};

// e^x within 3e-7 for x up to 87. It gives zero, never a denormal, far below zero: denormals are slow to multiply.
HWY_INLINE Vector exponential(Vector x) {
  constexpr float kLn2High = 355.0F / 512;  // few enough bits that n times it is exact
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  const Vector n = hn::Round(hn::Mul(x, splat(std::numbers::log2e_v<float>)));
  const Vector r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  Vector series = splat(1.0F / 720);
  HWY_UNROLL(6)
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = hn::MulAdd(series, r, splat(term));
  const auto exponent = hn::Add(hn::ConvertInRangeTo(Integers(), n), hn::Set(Integers(), 127));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-60)), hn::Mul(series, hn::BitCast(kFloats, hn::ShiftLeft<23>(exponent))));
}

// Softmax in each lane, in place, over `count` vectors that lie `stride` apart.
HWY_INLINE void softmax_down(float* first, int64_t count, int64_t stride) {
  Vector largest = load(first);
  for (int64_t j = 1; j < count; ++j) largest = hn::Max(largest, load(first + (j * stride)));
  Vector total = zero();
  for (int64_t j = 0; j < count; ++j) {
    const Vector power = exponential(hn::Sub(load(first + (j * stride)), largest));
    total = hn::Add(total, power);
    store(power, first + (j * stride));
  }
  const Vector scale = hn::Div(splat(1), total);
  for (int64_t j = 0; j < count; ++j) store(hn::Mul(load(first + (j * stride)), scale), first + (j * stride));
}

// Turns the gradient of `softmax_down`'s result into `scale` times that of its logits, in place.
HWY_INLINE void softmax_down_backward(const float* weights, float* gradient, int64_t count, int64_t stride,
                                      float scale) {
  Vector mean = zero();
  for (int64_t j = 0; j < count * stride; j += stride) mean = hn::MulAdd(load(weights + j), load(gradient + j), mean);
  for (int64_t j = 0; j < count * stride; j += stride) {
    store(hn::Mul(hn::Mul(load(weights + j), splat(scale)), hn::Sub(load(gradient + j), mean)), gradient + j);
  }
}

using Square = std::array<Vector, kLanes>;

HWY_INLINE void transpose(Square& square) {
  HWY_UNROLL(4)
  for (int64_t round = 1; round < kLanes; round *= 2) {
    const Square before = square;
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      square[2 * i] = hn::InterleaveWholeLower(kFloats, before[i], before[i + (kLanes / 2)]);
      square[(2 * i) + 1] = hn::InterleaveWholeUpper(kFloats, before[i], before[i + (kLanes / 2)]);
    }
  }
}

// A run of positions laid out by channel, so that a vector holds one channel at consecutive times. Heads are often
// narrower than a vector; in this layout their sums and softmaxes need no work across lanes.
class Columns {
 public:
  // `margin` zeros lie before and after each channel's positions.
  Columns(int64_t channels, int64_t positions, int64_t margin = 0)
      : margin_(round_up(margin, kLanes)),
        stride_(round_up(positions, kLanes) + margin_),
        floats_((round_up(channels, kLanes) * stride_) + margin_) {}

  int64_t stride() const { return stride_; }
  float* operator[](int64_t channel) const { return floats_ + (margin_ + (channel * stride_)); }

  void read(const Rows& rows, int64_t first, int64_t count) const {
    for (int64_t time = 0; time < count; time += kLanes) {
      rows.walk(first + time, std::min(kLanes, count - time));
      for_each_span(rows.width, [&](Span span) {
        Square square;
        HWY_UNROLL(16)
        for (int64_t i = 0; i < kLanes; ++i) square[i] = time + i < count ? load(rows[first + time + i], span) : zero();
        transpose(square);
        HWY_UNROLL(16)
        for (int64_t i = 0; i < kLanes; ++i) store(square[i], (*this)[span.at + i] + time);
      });
    }
  }

  void write(const Rows& rows, int64_t first, int64_t count) const {
    for (int64_t time = 0; time < count; time += kLanes) {
      rows.walk(first + time, std::min(kLanes, count - time));
      for_each_span(rows.width, [&](Span span) {
        Square square;
        HWY_UNROLL(16)
        for (int64_t i = 0; i < kLanes; ++i) square[i] = load((*this)[span.at + i] + time);
        transpose(square);
        HWY_UNROLL(16)
        for (int64_t i = 0; i < kLanes; ++i) {
          if (time + i < count) store(square[i], rows[first + time + i], span);
        }
      });
    }
  }

 private:
  int64_t margin_;
  int64_t stride_;
  Scratch floats_;
};

}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
