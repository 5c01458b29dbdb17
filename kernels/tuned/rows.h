#pragma once

#include <ATen/Parallel.h>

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

  std::byte* data;
  bool half;
  int64_t width;
  int64_t stride;
  int64_t count = 1;
};

inline int64_t round_up(int64_t value, int64_t multiple) { return (value + multiple - 1) / multiple * multiple; }

inline int64_t share_count() { return at::get_num_threads(); }

// Gives each thread one run of [0, count): work(share, begin, end). The runs depend on the thread count alone, so
// sums kept for each share and added in order give the same bits every time.
template <typename Work>
void for_each_share(int64_t count, const Work& work, int64_t multiple = 1) {
  const int64_t size = round_up((count + share_count() - 1) / share_count(), multiple);
  if (size == 0) return;
  at::parallel_for(0, (count + size - 1) / size, 1, [&](int64_t first, int64_t last) {
    for (int64_t share = first; share < last; ++share) work(share, share * size, std::min(count, (share + 1) * size));
  });
}

// The real length of each sentence in a padded batch. Undefined `lengths` mean that none is padded.
class SentenceLengths {
 public:
  SentenceLengths(const Tensor& lengths, int64_t padded)
      : lengths_(lengths.defined() ? lengths.const_data_ptr<int64_t>() : nullptr), padded_(padded) {}

  int64_t operator[](int64_t sentence) const { return lengths_ == nullptr ? padded_ : lengths_[sentence]; }

 private:
  const int64_t* lengths_;
  int64_t padded_;
};

}  // namespace revdarts::kernels
