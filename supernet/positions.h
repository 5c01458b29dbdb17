#pragma once

#include <cstdint>
#include <mutex>

#include "supernet/model.pb.h"
#include "supernet/parameters.h"

namespace revdarts {

// What is added to a token's embedding for its place.
//
//   sinusoids:  channels 2i and 2i + 1 are the sine and cosine of time / 10000^(2i / width)
//   axial:      concat(rows[time div n], columns[time mod n]) * sqrt(width), both learned. The rows wrap around
class Positions {
 public:
  Positions(const Scope& scope, const ModelSpec& spec);

  // [count, embedding]
  Tensor at(int64_t first_time, int64_t count) const;

  bool trainable() const { return rows_ != nullptr && rows_->trainable(); }
  // `gradient` is [batch, time, embedding].
  void backward(int64_t first_time, const Tensor& gradient) const;

 private:
  struct Cells {
    Tensor rows;
    Tensor columns;
  };

  Cells cells(int64_t first_time, int64_t count) const;

  kernels::Path path_;
  int64_t width_;
  const Parameter* rows_ = nullptr;
  const Parameter* columns_ = nullptr;
  mutable std::mutex mutex_;
  mutable Tensor sinusoids_;
};

}  // namespace revdarts
