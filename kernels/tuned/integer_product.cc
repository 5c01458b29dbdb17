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
constexpr int64_t kTileColumns = 2 * kLanes;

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
      const Sums level = hn::ConvertInRangeTo(Integers(), hn::Round(hn::Div(hn::Sub(load(from, span), from_low), by)));
      hn::StoreU(hn::DemoteTo(kBytes, level), kBytes, to + span.at);
    });
  }

  int64_t stride;
  std::vector<uint8_t> levels;
  std::array<float, kChunkRows> low{};
  std::array<float, kChunkRows> step{};
};

// The outputs of one tile: what turns their sums back into floats.
struct TileColumns {
  const int8_t* weights;
  int64_t quads;
  int64_t count;
  std::array<float, kTileColumns> scales;
  std::array<float, kTileColumns> row_sums;
  std::array<float, kTileColumns> biases{};
};

// One row of a tile. Named vectors stay in registers, where an array of them would not.
struct RowSums {
  Sums left = hn::Zero(Integers());
  Sums right = hn::Zero(Integers());

  HWY_INLINE void add(const uint8_t* levels, hn::Vec<Weights> of_left, hn::Vec<Weights> of_right) {
    int32_t four = 0;
    hwy::CopyBytes<kQuad>(levels, &four);
    const auto spread = hn::BitCast(Levels(), hn::Set(Integers(), four));
    left = add_quads(spread, of_left, left);
    right = add_quads(spread, of_right, right);
  }

  HWY_INLINE void write(const TileColumns& columns, float low, float step, Row out) const {
    const auto floats = [&](Sums sums, int64_t at) {
      const Vector base = hn::MulAdd(splat(low), load(&columns.row_sums[at]), load(&columns.biases[at]));
      return hn::MulAdd(hn::ConvertTo(kFloats, sums), hn::Mul(splat(step), load(&columns.scales[at])), base);
    };
    store(floats(left, 0), out, {0, std::min(kLanes, columns.count)});
    if (columns.count > kLanes) store(floats(right, kLanes), out, {kLanes, columns.count - kLanes});
  }
};

// `out` is the result's first row in the chunk, at the tile's first column.
HWY_NOINLINE HWY_FLATTEN void multiply_columns(const Rounded& input, int64_t rows, const TileColumns& columns, Row out,
                                               int64_t out_stride) {
  const int64_t stride = input.stride;
  // The tiles of a chunk share out the fetching of the next panel.
  const int8_t* ahead = columns.weights + (columns.quads * kPanel * kQuad);
  for (int64_t first = 0; first < rows; first += kTileRows) {
    RowSums a;
    RowSums b;
    RowSums c;
    RowSums d;
    const uint8_t* levels = &input.levels[first * stride];
    const int8_t* weights = columns.weights;
    for (const uint8_t* end = levels + (columns.quads * kQuad); levels != end;
         levels += kQuad, weights += kPanel * kQuad) {
      __builtin_prefetch(ahead += kPanel * kQuad * kTileRows / kChunkRows, /*rw=*/0, /*locality=*/2);
      const auto left = hn::LoadU(Weights(), weights);
      const auto right = hn::LoadU(Weights(), weights + (kLanes * kQuad));
      a.add(levels, left, right);
      b.add(levels + stride, left, right);
      c.add(levels + (2 * stride), left, right);
      d.add(levels + (3 * stride), left, right);
    }
    const auto write = [&](const RowSums& sums, int64_t row) {
      if (row < rows) sums.write(columns, input.low[row], input.step[row], out + (row * out_stride));
    };
    write(a, first);
    write(b, first + 1);
    write(c, first + 2);
    write(d, first + 3);
  }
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
    TileColumns columns{.quads = quads};
    while (const auto chunk = worker.next()) {
      const int64_t rows = chunk->end - chunk->begin;
      for (int64_t row = 0; row < rows; ++row) rounded.read(row, input.walk(chunk->begin + row), input.width);
      for (int64_t column = 0; column < output.width; column += kTileColumns) {
        columns.weights = panels + (((column / kPanel * quads * kPanel) + (column % kPanel)) * kQuad);
        columns.count = std::min(kTileColumns, output.width - column);
        for_each_span(columns.count, [&](Span span) {
          store(load(scales + column + span.at), &columns.scales[span.at]);
          store(load(row_sums + column + span.at), &columns.row_sums[span.at]);
          if (biases != nullptr) store(load(Row(biases + column), span), &columns.biases[span.at]);
        });
        multiply_columns(rounded, rows, columns, output[chunk->begin] + column, output.stride);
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
  HWY_DYNAMIC_DISPATCH(multiply_as_integers)(x, matrix, bias, y);
}

}  // namespace revdarts::kernels
#endif
