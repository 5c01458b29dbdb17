#include "kernels/arithmetic.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/embedding_dense_backward.h>

#include <array>

namespace revdarts::kernels {

void write_scaled(const Path& path, const Tensor& y, const Tensor& x, double scale, Write write) {
  if (path.tuned) return tuned::write_scaled(y, x, scale, write);
  write == Write::kAdd ? y.add_(x, scale) : y.copy_(x.to(path.full()) * scale);
}

void add_channel_sums(const Path& path, const Tensor& sum, const Tensor& x) {
  if (path.tuned) return tuned::add_channel_sums(sum, x);
  sum.add_(x.reshape({-1, x.size(-1)}).sum(0, /*keepdim=*/false, sum.scalar_type()));
}

void add_to_rows(const Tensor& table, const Tensor& indices, const Tensor& rows) {
  // On a GPU index_add_ adds in a varying order, or else in one long chain for each frequent index.
  table.is_cpu() ? table.index_add_(0, indices, rows)
                 : table.add_(at::embedding_dense_backward(rows, indices, table.size(0), /*padding_idx=*/-1,
                                                           /*scale_grad_by_freq=*/false));
}

std::vector<double> dots(const Path& path, std::span<const Factors> pairs) {
  if (path.tuned) return tuned::dots(pairs);
  std::vector<double> results;
  for (const auto& [left, right] : pairs) {
    results.push_back((left.to(path.full()) * right.to(path.full())).sum().item<double>());
  }
  return results;
}

double dot(const Path& path, const Tensor& a, const Tensor& b) { return dots(path, std::array{Factors{a, b}}).front(); }

}  // namespace revdarts::kernels
