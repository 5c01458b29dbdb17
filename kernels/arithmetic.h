#pragma once

#include <span>
#include <vector>

#include "kernels/path.h"

// Sums over tensors of mixed types and over channel slices, which LibTorch would first copy.
namespace revdarts::kernels {

// y = scale * x, or y += that
void write_scaled(const Path& path, const Tensor& y, const Tensor& x, double scale, Write write);

// sum[c] += x[.., c] over all positions
void add_channel_sums(const Path& path, const Tensor& sum, const Tensor& x);

// table[indices[i], c] += rows[i, c]
void add_to_rows(const Tensor& table, const Tensor& indices, const Tensor& rows);

struct Factors {
  Tensor left;
  Tensor right;
};

// The inner product of each of at least one pair. Asking for several at once waits for a GPU only once.
std::vector<double> dots(const Path& path, std::span<const Factors> pairs);
double dot(const Path& path, const Tensor& a, const Tensor& b);

namespace tuned {
void write_scaled(const Tensor& y, const Tensor& x, double scale, Write write);
void add_channel_sums(const Tensor& sum, const Tensor& x);
std::vector<double> dots(std::span<const Factors> pairs);
}  // namespace tuned

}  // namespace revdarts::kernels
