#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/path.h"
#include "support/integers.h"

// The fp32 forms of the routines in kernels/product.h, on the CPU.
namespace revdarts::kernels::floats {

// Where the weights of an [in, out] matrix lie, on any instruction set. Its rows are cut into bands and those into
// panels, and each panel's rows follow one another.
struct Layout {
  static constexpr int64_t kBandRows = 256;
  static constexpr int64_t kPanelColumns = 16;

  int64_t in;
  int64_t out;

  int64_t padded_out() const { return round_up(out, kPanelColumns); }
  int64_t size() const { return in * padded_out(); }

  // `top` is a band's first row.
  int64_t band_rows(int64_t top) const { return std::min(kBandRows, in - top); }
  int64_t offset(int64_t top, int64_t column) const {
    const int64_t in_panel = column % kPanelColumns;
    return (top * padded_out()) + ((column - in_panel) * band_rows(top)) + in_panel;
  }
};

void pack(const Tensor& matrix, const Tensor& packed);
void multiply(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& y, Write write);

}  // namespace revdarts::kernels::floats
