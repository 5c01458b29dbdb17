#pragma once

#include <ATen/ops/empty.h>

#include <cstring>

#include "kernels/tuned/rows.h"

namespace revdarts::kernels {

// Rows that can be taken in pieces of very few sizes. Those left over after the last multiple of `granule` are copied
// out, at the same stride, and padded with zeros.
class PaddedRows {
 public:
  PaddedRows(const Rows& rows, int64_t granule)
      : rows_(rows), granule_(granule), whole_(rows.count / granule * granule) {
    if (whole_ == rows.count) return;
    memory_ = at::empty({granule * rows.stride * rows[0].element_bytes()}, at::kByte);
    tail_ = static_cast<std::byte*>(memory_.data_ptr());
    for (int64_t row = whole_; row < count(); ++row) {
      row < rows.count ? std::memcpy((*this)[row].data, rows[row].data, row_bytes())
                       : std::memset((*this)[row].data, 0, row_bytes());
    }
  }

  int64_t count() const { return tail_ == nullptr ? whole_ : whole_ + granule_; }

  Row operator[](int64_t row) const {
    return row < whole_ ? rows_[row] : Row(tail_, rows_.half) + ((row - whole_) * rows_.stride);
  }

  // Calls work(first, size) on pieces of `large` rows where they fit, and otherwise of the granule. With a granule of 1
  // they are up to 8, or multiples of 4.
  template <typename Work>
  void for_each_piece(int64_t begin, int64_t end, int64_t large, const Work& work) const {
    while (begin < end) {
      const int64_t left = std::min(end, whole_) - begin;
      const int64_t unpadded = left <= 8 ? left : left / 4 * 4;
      const int64_t small = granule_ > 1 ? granule_ : unpadded;
      const int64_t size = left >= large ? large : small;
      work(begin, size);
      begin += size;
    }
  }

  void copy_back() const {
    for (int64_t row = whole_; row < rows_.count; ++row) std::memcpy(rows_[row].data, (*this)[row].data, row_bytes());
  }

 private:
  int64_t row_bytes() const { return rows_.width * rows_[0].element_bytes(); }

  Rows rows_;
  int64_t granule_;
  int64_t whole_;
  Tensor memory_;
  std::byte* tail_ = nullptr;
};

}  // namespace revdarts::kernels
