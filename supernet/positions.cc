#include "supernet/positions.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include <cmath>

#include "kernels/arithmetic.h"

namespace revdarts {

Positions::Positions(const Scope& scope, const ModelSpec& spec) : path_(scope.path()), width_(spec.embedding()) {
  if (!spec.has_axial()) return;
  // As loud as the sinusoids. Like the table they are stored small and scaled up, or Adam would move them too slowly.
  const Start normal{.noise = Start::kNormal, .spread = std::sqrt(0.5) / std::sqrt(width_)};
  rows_ = scope.declare("rows", {spec.axial().rows(), width_ / 2}, normal);
  columns_ = scope.declare("columns", {spec.axial().columns(), width_ - (width_ / 2)}, normal);
}

Positions::Cells Positions::cells(int64_t first_time, int64_t count) const {
  const Tensor times = at::arange(first_time, first_time + count, path_.full().dtype(at::kLong));
  return {times.floor_divide(columns_->shape[0]) % rows_->shape[0], times % columns_->shape[0]};
}

Tensor Positions::at(int64_t first_time, int64_t count) const {
  if (rows_ != nullptr) {
    const auto [rows, columns] = cells(first_time, count);
    return at::cat({rows_->value.index_select(0, rows), columns_->value.index_select(0, columns)}, -1)
        .mul_(std::sqrt(width_));
  }
  const std::scoped_lock lock(mutex_);
  if (!sinusoids_.defined() || sinusoids_.size(0) < first_time + count) {
    const Tensor rates =
        (at::arange(0, width_, 2, at::kDouble) * (-std::log(10000.0) / static_cast<double>(width_))).exp();
    const Tensor angles = at::arange(2 * (first_time + count), at::kDouble).outer(rates);
    sinusoids_ = at::stack({angles.sin(), angles.cos()}, -1).flatten(1).narrow(1, 0, width_).to(path_.full());
  }
  return sinusoids_.narrow(0, first_time, count);
}

void Positions::backward(int64_t first_time, const Tensor& gradient) const {
  if (!trainable()) return;
  const auto [rows, columns] = cells(first_time, gradient.size(1));
  const Tensor sum = gradient.sum(0).mul_(std::sqrt(width_));
  kernels::add_to_rows(rows_->gradient(), rows, sum.slice(1, 0, width_ / 2));
  kernels::add_to_rows(columns_->gradient(), columns, sum.slice(1, width_ / 2));
}

}  // namespace revdarts
