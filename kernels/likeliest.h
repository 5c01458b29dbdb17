#pragma once

#include <cstdint>

#include "kernels/path.h"

namespace revdarts::kernels {

// For each row of some logits, log-probabilities under its softmax. All three are on the host.
struct Likeliest {
  Tensor scores;   // [rows, count] of double: the highest from column `first` on, in falling order
  Tensor columns;  // [rows, count]: theirs
  Tensor before;   // [rows] of double: that of the column before `first`
};

// `logits` is [rows, columns] of the full type, and may be overwritten. A row with a NaN gives NaN in `before`.
Likeliest likeliest(const Path& path, const Tensor& logits, int64_t first, int64_t count);

namespace tuned {
void likeliest(const Tensor& logits, int64_t first, const Likeliest& result);
}

}  // namespace revdarts::kernels
