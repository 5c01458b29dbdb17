#include "kernels/dropout.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include "kernels/hash.h"

namespace revdarts::kernels {

Tensor plain::apply_dropout(const Tensor& x, const Dropout& dropout) {
  if (dropout.rate == 0) return x;
  const auto count = [&](int axis) { return at::arange(x.size(axis), x.options().dtype(at::kLong)); };
  const auto low = static_cast<int64_t>(dropout.key.bits() & kLow32Bits);
  const auto high = static_cast<int64_t>(dropout.key.bits() >> 32);
  const Tensor sentences = hash32(count(0) + (dropout.first_sentence + low)).view({-1, 1});
  const Tensor positions = hash32(sentences + (count(1) + high)).unsqueeze(-1);
  const Tensor kept = hash32(positions + (count(2) * int64_t{kHashStride})) >= int64_t{dropout.threshold()};
  return x * kept * dropout.scale();
}

Tensor apply_dropout(const Path& path, const Tensor& x, const Dropout& dropout, const at::TensorOptions& result) {
  if (!path.tuned) return plain::apply_dropout(x, dropout).to(result, /*non_blocking=*/false, /*copy=*/true);
  Tensor y = at::empty(x.sizes(), result);
  tuned::apply_dropout(x, dropout, y);
  return y;
}

}  // namespace revdarts::kernels
