#include "kernels/stream.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include <limits>

#include "kernels/hash.h"

namespace revdarts::kernels {

Tensor update_stream(const Path& path, const Tensor& stream, const Tensor& update, const StreamUpdate& how) {
  if (path.tuned) {
    Tensor result = at::empty(stream.sizes(), stream.options());
    tuned::update_stream(stream, update, how, result);
    return result;
  }
  const Tensor dropped = plain::apply_dropout(update.to(stream.scalar_type()), how.dropout);
  if (!how.on_grid) return stream.add(dropped, how.sign);
  const Tensor sum = stream.add((dropped * kGridPointsPerUnit).round(), how.sign / kGridPointsPerUnit);
  return sum.masked_fill(sum.abs() >= kGridRange, std::numeric_limits<float>::quiet_NaN());
}

uint32_t grid_checksum(const Path& path, const Tensor& stream) {
  if (path.tuned) return tuned::grid_checksum(stream);
  const Tensor integers = (stream * kGridPointsPerUnit).to(at::kLong).flatten();
  const Tensor places = at::arange(integers.numel(), integers.options()) * int64_t{kHashStride};
  return static_cast<uint32_t>(hash32(integers + places).sum().item<int64_t>());
}

}  // namespace revdarts::kernels
