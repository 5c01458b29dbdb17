// Products of 7-bit inputs and 8-bit weights. Rounding the input, multiplying and scaling back are one pass, which
// matters at our widths: the sums are only a few dozen instructions long.
#include "kernels/quantization.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/integer_product.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

using Sums = hn::Vec<Integers>;
using Levels = hn::Repartition<uint8_t, Integers>;
using Weights = hn::Repartition<int8_t, Integers>;

constexpr int64_t kPanel = IntegerMatrix::kPanel;
constexpr int64_t kQuad = IntegerMatrix::kQuad;
constexpr int64_t kChunkRows = 32;
constexpr int64_t kTileRows = 4;
constexpr int64_t kTileVectors = 2;

HWY_INLINE Sums add_quads(hn::Vec<Levels> levels, hn::Vec<Weights> weights, Sums sums) {
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL
  constexpr hn::Repartition<int16_t, Integers> kPairs;
  const auto pairs = hn::SatWidenMulPairwiseAdd(kPairs, levels, weights);
  return hn::Add(sums, hn::WidenMulPairwiseAdd(Integers(), pairs, hn::Set(kPairs, 1)));
#else
  return hn::SumOfMulQuadAccumulate(Integers(), levels, weights, sums);
#endif
}

// A chunk of the input, each row as low + step * level.
struct Rounded {
  explicit Rounded(int64_t width) : stride(round_up(width, kLanes)), levels(kChunkRows * stride) {}

  void read(int64_t row, Row from, int64_t width) {
    const Vector first = hn::BroadcastLane<0>(load(from, {0, 1}));
    Vector least = first;
    Vector greatest = first;
    for_each_span(width, [&](Span span) {
      const Vector x = hn::IfThenElse(lanes_of(span), load(from, span), first);
      least = hn::Min(least, x);
      greatest = hn::Max(greatest, x);
    });
    low[row] = hn::ReduceMin(kFloats, least);
    step[row] = std::max((hn::ReduceMax(kFloats, greatest) - low[row]) * (1 / IntegerMatrix::kTopLevel),
                         IntegerMatrix::kLeastStep);
    constexpr hn::Rebind<uint8_t, Integers> kBytes;
    for_each_span(width, [&, to = &levels[row * stride], from_low = splat(low[row]), by = splat(step[row])](Span span) {
      const Sums level = hn::NearestInt(hn::Div(hn::Sub(load(from, span), from_low), by));
      hn::StoreU(hn::DemoteTo(kBytes, level), kBytes, to + span.at);
    });
  }

  int64_t stride;
  std::vector<uint8_t> levels;
  std::array<float, kChunkRows> low{};
  std::array<float, kChunkRows> step{};
};

using Tile = std::array<Sums, kTileRows * kTileVectors>;

HWY_INLINE Tile multiply_tile(const uint8_t* levels, int64_t stride, const int8_t* weights, int64_t quads) {
  Tile sums;
  sums.fill(hn::Zero(Integers()));
  for (int64_t quad = 0; quad < quads; ++quad, levels += kQuad, weights += kPanel * kQuad) {
    HWY_UNROLL(4)
    for (int64_t row = 0; row < kTileRows; ++row) {
      int32_t four = 0;
      hwy::CopyBytes<kQuad>(levels + (row * stride), &four);
      const auto spread = hn::BitCast(Levels(), hn::Set(Integers(), four));
      HWY_UNROLL(2)
      for (int64_t i = 0; i < kTileVectors; ++i) {
        Sums& sum = sums[(row * kTileVectors) + i];
        sum = add_quads(spread, hn::LoadU(Weights(), weights + (i * kLanes * kQuad)), sum);
      }
    }
  }
  return sums;
}

void multiply_as_integers(const Tensor& x, const IntegerMatrix& matrix, const Tensor& bias, const Tensor& y) {
  const Rows input(x);
  const Rows output(y);
  const int64_t quads = matrix.panels.size(1);
  const auto* panels = matrix.panels.const_data_ptr<int8_t>();
  const auto* scales = matrix.scales.const_data_ptr<float>();
  const auto* row_sums = matrix.row_sums.const_data_ptr<float>();
  float* biases = bias.defined() ? bias.data_ptr<float>() : nullptr;
  on_each_thread(input.count, kChunkRows, [&](Worker worker) HWY_FLATTEN {
    Rounded rounded(input.width);
    while (const auto chunk = worker.next()) {
      const int64_t rows = chunk->end - chunk->begin;
      for (int64_t row = 0; row < rows; ++row) rounded.read(row, input.walk(chunk->begin + row), input.width);
      for (int64_t column = 0; column < output.width; column += kTileVectors * kLanes) {
        const int8_t* weights = panels + (((column / kPanel * quads * kPanel) + (column % kPanel)) * kQuad);
        for (int64_t first = 0; first < rows; first += kTileRows) {
          const Tile sums = multiply_tile(&rounded.levels[first * rounded.stride], rounded.stride, weights, quads);
          HWY_UNROLL(8)
          for (int64_t i = 0; i < kTileRows * kTileVectors; ++i) {
            const int64_t row = first + (i / kTileVectors);
            const int64_t at = column + (i % kTileVectors * kLanes);
            if (row >= rows || at >= output.width) continue;
            const Span span{at, std::min(kLanes, output.width - at)};
            const Vector base = hn::MulAdd(splat(rounded.low[row]), load(row_sums + at),
                                           biases != nullptr ? load(Row(biases), span) : zero());
            const Vector unit = hn::Mul(splat(rounded.step[row]), load(scales + at));
            store(hn::MulAdd(hn::ConvertTo(kFloats, sums[i]), unit, base), output[chunk->begin + row], span);
          }
        }
      }
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace revdarts::kernels {

HWY_EXPORT(multiply_as_integers);
void tuned::multiply_as_integers(const Tensor& x, const IntegerMatrix& matrix, const Tensor& bias, const Tensor& y) {
  HWY_DYNAMIC_POINTER(multiply_as_integers)(x, matrix, bias, y);
}

}  // namespace revdarts::kernels
#endif
