// Products in fp32, for any number of rows. A step of decoding has few, and then much of the time would go to waiting
// for weights: so they are read in the order in which they lie, and fetched a block ahead of their use.
#include "kernels/tuned/float_product.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/float_product.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

using floats::Layout;

constexpr int64_t kPanel = Layout::kPanelColumns;

// The sums of a tile fill three quarters of the registers.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTileVectors = HWY_REGISTERS / 8;
constexpr int64_t kTileColumns = kTileVectors * kLanes;

// The most that a thread takes at a time. Its inputs and results stay in the second-level cache.
constexpr int64_t kTaskRows = 120;
constexpr int64_t kTaskColumns = 256;

// The weights of one band for a column of tiles, and what those tiles have in common.
struct Block {
  const float* weights;
  int64_t depth;
  int64_t columns;
  float* biases;  // may be null
  Write write;
  int64_t input_stride;
  int64_t output_stride;
  int64_t fetch_step;  // the floats of the next block to fetch, for each row of this one
};

template <int64_t kRows, int64_t kVectors>
HWY_NOINLINE void multiply_tile(const Block& block, const float* input, float* output, const float* ahead) {
  std::array<std::array<Vector, kVectors>, kRows> sums;
  HWY_UNROLL(24)
  for (int64_t i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = zero();

  const float* weights = block.weights;
  HWY_UNROLL(2)
  for (const float* end = input + block.depth; input != end; ++input, weights += kPanel, ahead += block.fetch_step) {
    __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
    std::array<Vector, kVectors> factors;
    HWY_UNROLL(4)
    for (int64_t v = 0; v < kVectors; ++v) {
      factors[v] = load(weights + (v * kLanes / kPanel * kPanel * block.depth) + (v * kLanes % kPanel));
    }
    HWY_UNROLL(6)
    for (int64_t row = 0; row < kRows; ++row) {
      const Vector x = splat(input[row * block.input_stride]);
      HWY_UNROLL(4)
      for (int64_t v = 0; v < kVectors; ++v) sums[row][v] = hn::MulAdd(x, factors[v], sums[row][v]);
    }
  }

  HWY_UNROLL(4)
  for (int64_t v = 0; v < kVectors; ++v) {
    const Span span{v * kLanes, v + 1 < kVectors ? kLanes : block.columns - (v * kLanes)};
    const Vector bias = block.biases != nullptr ? load(Row(block.biases), span) : zero();
    HWY_UNROLL(6)
    for (int64_t row = 0; row < kRows; ++row) {
      const Row out(output + (row * block.output_stride));
      const Vector sum = hn::Add(sums[row][v], bias);
      block.write == Write::kAdd ? add_to(sum, out, span) : store(sum, out, span);
    }
  }
}

template <size_t... kIndex>
constexpr auto tiles_of_all_sizes(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{multiply_tile<(kIndex / kTileVectors) + 1, (kIndex % kTileVectors) + 1>...};
}

// The tiles share out the fetching of the next block.
void multiply_block(Block block, int64_t rows, const float* input, float* output, const float* next_block) {
  static constexpr auto kTiles = tiles_of_all_sizes(std::make_index_sequence<kTileRows * kTileVectors>());
  block.fetch_step = divide_up(kTileColumns, divide_up(rows, kTileRows));
  for (int64_t row = 0; row < rows; row += kTileRows, next_block += block.depth * block.fetch_step) {
    const auto tile = kTiles[((std::min(kTileRows, rows - row) - 1) * kTileVectors) + ((block.columns - 1) / kLanes)];
    tile(block, input + (row * block.input_stride), output + (row * block.output_stride), next_block);
  }
}

void multiply_floats(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& y, Write write) {
  const Rows input(x);
  const Rows output(y);
  const Layout layout{input.width, output.width};
  const auto* weights = static_cast<const float*>(packed.const_data_ptr());
  const auto* inputs = x.const_data_ptr<float>();
  auto* outputs = y.data_ptr<float>();
  float* biases = bias.defined() ? bias.data_ptr<float>() : nullptr;
  const int64_t tiles = divide_up(input.count, kTileRows);
  const int64_t down = divide_up(input.count, kTaskRows);
  const int64_t across = divide_up(layout.out, kTaskColumns);
  const auto first_row = [&](int64_t part) { return std::min(input.count, part * tiles / down * kTileRows); };
  for_each_chunk(down * across, 1, [&](Chunk task) {
    const int64_t row = first_row(task.index / across);
    const int64_t rows = first_row((task.index / across) + 1) - row;
    const int64_t left = task.index % across * kTaskColumns;
    const int64_t right = std::min(left + kTaskColumns, layout.out);
    for (int64_t top = 0; top < layout.in; top += Layout::kBandRows) {
      const int64_t below = top + Layout::kBandRows;
      const int64_t after_band = below < layout.in ? layout.offset(below, left) : layout.offset(0, right % layout.out);
      for (int64_t column = left; column < right; column += kTileColumns) {
        const int64_t next = column + kTileColumns < right ? layout.offset(top, column + kTileColumns) : after_band;
        multiply_block({.weights = weights + layout.offset(top, column),
                        .depth = layout.band_rows(top),
                        .columns = std::min(kTileColumns, right - column),
                        .biases = top == 0 && biases != nullptr ? biases + column : nullptr,
                        .write = top == 0 ? write : Write::kAdd,
                        .input_stride = input.stride,
                        .output_stride = output.stride},
                       rows, inputs + (row * input.stride) + top, outputs + (row * output.stride) + column,
                       weights + next);
      }
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace revdarts::kernels {

void floats::pack(const Tensor& matrix, const Tensor& packed) {
  constexpr int64_t kPanel = Layout::kPanelColumns;
  const Layout layout{matrix.size(0), matrix.size(1)};
  const auto from = matrix.accessor<const float, 2>();
  auto* weights = static_cast<float*>(packed.data_ptr());
  for_each_chunk(layout.out, kPanel, [&](Chunk panel) {
    for (int64_t top = 0; top < layout.in; top += Layout::kBandRows) {
      float* to = weights + layout.offset(top, panel.begin);
      for (int64_t row = top; row < top + layout.band_rows(top); ++row, to += kPanel) {
        std::fill_n(to, kPanel, 0.0F);
        for (int64_t column = panel.begin; column < panel.end; ++column) to[column - panel.begin] = from[row][column];
      }
    }
  });
}

HWY_EXPORT(multiply_floats);
void floats::multiply(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& y, Write write) {
  HWY_DYNAMIC_DISPATCH(multiply_floats)(x, packed, bias, y, write);
}

}  // namespace revdarts::kernels
#endif
