#pragma once

#include <cstdint>

#include "kernels/dropout.h"

// Arithmetic on the residual stream. In floating point (x + g) - g is not x; on a fixed-point grid it is.
namespace revdarts::kernels {

constexpr float kGridPointsPerUnit = 4096;
// Float has 24 bits, so it holds every point of the grid below this.
constexpr float kGridRange = 4096;

struct StreamUpdate {
  Dropout dropout;
  bool on_grid = false;
  float sign = 1;
};

// stream + sign * dropout(update). On the grid the update is rounded to it first, and a sum out of range becomes NaN,
// which stays in the stream for one check at the end of the stack.
Tensor update_stream(const Path& path, const Tensor& stream, const Tensor& update, const StreamUpdate& how);

// A hash of the grid integers and their places.
uint32_t grid_checksum(const Path& path, const Tensor& stream);

namespace tuned {
void update_stream(const Tensor& stream, const Tensor& update, const StreamUpdate& how, const Tensor& result);
uint32_t grid_checksum(const Tensor& stream);
}  // namespace tuned

}  // namespace revdarts::kernels
