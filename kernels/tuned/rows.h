#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/path.h"

namespace revdarts::kernels {

// The channels of one position, as float or bfloat16. The type is tested at run time: the branch is always predicted,
// and one kernel then serves every mix of types.
struct Row {
  Row(std::byte* start, bool is_half) : data(start), half(is_half) {}
  explicit Row(float* floats) : data(reinterpret_cast<std::byte*>(floats)), half(false) {}

  int64_t element_bytes() const { return half ? 2 : 4; }
  Row operator+(int64_t channels) const { return {data + (channels * element_bytes()), half}; }

  void prefetch(int64_t channels) const {
    constexpr int64_t kCacheLine = 64;
    for (int64_t byte = 0; byte < channels * element_bytes(); byte += kCacheLine) __builtin_prefetch(data + byte);
  }

  std::byte* data;
  bool half;
};

// A tensor, or a channel slice of one, seen as positions by channels.
struct Rows {
  explicit Rows(const Tensor& tensor)
      : data(static_cast<std::byte*>(tensor.data_ptr())),
        half(tensor.scalar_type() == at::kBFloat16),
        width(tensor.size(-1)),
        stride(width) {
    TORCH_CHECK(half || tensor.scalar_type() == at::kFloat, "tuned kernels take float or bfloat16");
    TORCH_CHECK(width == 1 || tensor.stride(-1) == 1, "tuned kernels need adjacent channels");
    for (int64_t axis = tensor.dim() - 2; axis >= 0; --axis) {
      if (tensor.size(axis) == 1) continue;
      if (count == 1) stride = tensor.stride(axis);
      TORCH_CHECK(tensor.stride(axis) == count * stride, "tuned kernels need evenly spaced positions");
      count *= tensor.size(axis);
    }
  }

  Row operator[](int64_t row) const { return Row(data, half) + (row * stride); }

  // Enough for a few microseconds of work: less is not worth handing to another thread.
  int64_t chunk_size() const { return std::max<int64_t>(8, 8192 / width); }

  // A row of a walk from first to last. In a slice of a wide tensor the rows are too far apart for the processor to
  // foresee the next, so this asks for a later one.
  Row walk(int64_t row) const {
    constexpr int64_t kRowsAhead = 16;
    if (stride > width && row + kRowsAhead < count) (*this)[row + kRowsAhead].prefetch(width);
    return (*this)[row];
  }

  void walk(int64_t first, int64_t rows) const {
    for (int64_t row = first; row < first + rows; ++row) walk(row);
  }

  std::byte* data;
  bool half;
  int64_t width;
  int64_t stride;
  int64_t count = 1;
};

// The real length of each sentence in a padded batch. Undefined `lengths` mean that none is padded.
class SentenceLengths {
 public:
  SentenceLengths(const Tensor& lengths, int64_t padded)
      : lengths_(lengths.defined() ? lengths.const_data_ptr<int64_t>() : nullptr), padded_(padded) {}

  constexpr int64_t operator[](int64_t sentence) const { return lengths_ == nullptr ? padded_ : lengths_[sentence]; }

 private:
  const int64_t* lengths_;
  int64_t padded_;
};

}  // namespace revdarts::kernels
