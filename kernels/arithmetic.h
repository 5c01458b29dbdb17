#pragma once

#include "kernels/path.h"

// Sums over tensors of mixed types and over channel slices, which LibTorch would first copy.
namespace revdarts::kernels {

// y = scale * x, or y += that
void write_scaled(const Path& path, const Tensor& y, const Tensor& x, double scale, Write write);

// sum[c] += x[.., c] over all positions
void add_channel_sums(const Path& path, const Tensor& sum, const Tensor& x);

double dot(const Path& path, const Tensor& a, const Tensor& b);

namespace tuned {
void write_scaled(const Tensor& y, const Tensor& x, double scale, Write write);
void add_channel_sums(const Tensor& sum, const Tensor& x);
double dot(const Tensor& a, const Tensor& b);
}  // namespace tuned

}  // namespace revdarts::kernels
