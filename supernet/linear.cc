#include "supernet/linear.h"

#include <ATen/ops/linear.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "kernels/allocator.h"
#include "kernels/arithmetic.h"

namespace revdarts {
namespace {

using kernels::Write;

Tensor rows_of(const PackedLinear::Part& part, const Tensor& merged) {
  return merged.narrow(0, part.output_offset, part.linear.out());
}

Tensor block_of(const PackedLinear::Part& part, const Tensor& merged) {
  return rows_of(part, merged).narrow(1, part.input_offset, part.linear.in());
}

}  // namespace

Linear Linear::declare(const Scope& scope, int64_t in, int64_t out) {
  const Start uniform{.noise = Start::kUniform, .spread = 1 / std::sqrt(in)};
  return {scope.declare("weight", {out, in}, uniform), scope.declare("bias", {out}, {})};
}

Tensor Linear::operator()(const Tensor& x) const {
  return at::linear(x, weight->leaf.to(x.scalar_type()), bias != nullptr ? bias->leaf.to(x.scalar_type()) : Tensor());
}

PackedLinear::PackedLinear(const Scope& scope, std::vector<Part> parts, int64_t first_output)
    : path_(scope.path()), parts_(std::move(parts)), first_output_(first_output) {
  for (const Part& part : parts_) {
    in_ = std::max(in_, part.input_offset + part.linear.in());
    out_ = std::max(out_, part.output_offset + part.linear.out());
  }
  packed_.scales.assign(parts_.size(), 1);
  scope.inventory->matrix_shapes.emplace(in_, out_);
  scope.inventory->packed_bytes += kernels::PackedMatrix::bytes_both_ways(path_, in_, out_);
}

void PackedLinear::set_scales(const std::vector<double>& scales) const {
  const std::scoped_lock lock(packed_.mutex);
  if (scales == packed_.scales) return;
  packed_.scales = scales;
  packed_.version = -1;
}

void PackedLinear::refresh(bool for_backward) const {
  const std::scoped_lock lock(packed_.mutex);
  // All weights are views of one tensor, and share its count of changes.
  const int64_t version = linear().weight->value._version();
  if (version == packed_.version && !(for_backward && packed_.backward.empty())) return;

  Tensor matrix = linear().weight->value;
  packed_.bias = linear().bias != nullptr ? linear().bias->value : Tensor();
  if (!is_one_linear()) {
    matrix = at::zeros({out_, in_}, path_.full());
    packed_.bias = kernels::lasting_zeros({out_}, path_.full());
    for (size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = parts_[i];
      kernels::write_scaled(path_, block_of(part, matrix), part.linear.weight->value, packed_.scales[i], Write::kAdd);
      kernels::write_scaled(path_, rows_of(part, packed_.bias), part.linear.bias->value, packed_.scales[i],
                            Write::kAdd);
    }
  }
  matrix = matrix.slice(0, first_output_);
  if (packed_.bias.defined()) packed_.bias = packed_.bias.slice(0, first_output_);
  in_integers() ? void(packed_.integers = kernels::IntegerMatrix::of(matrix)) : packed_.forward.pack(path_, matrix.t());
  if (for_backward || !packed_.backward.empty()) packed_.backward.pack(path_, matrix, packed_.forward);
  packed_.version = version;
}

void PackedLinear::forward(const Tensor& x, const Tensor& y) const {
  refresh(/*for_backward=*/false);
  if (in_integers()) return kernels::tuned::multiply_as_integers(x, packed_.integers, packed_.bias, y);
  packed_.forward.multiply(x, packed_.bias, y, Write::kReplace);
}

Tensor PackedLinear::forward(const Tensor& x, const at::TensorOptions& result) const {
  Tensor y = kernels::empty_channels(x, out(), result);
  forward(x, y);
  return y;
}

void PackedLinear::backward(const Tensor& x, const Tensor& dy, const Tensor& dx, Write write) const {
  refresh(/*for_backward=*/true);
  packed_.backward.multiply(dy, {}, dx, write);
  if (linear().weight->trainable()) add_parameter_gradients(x, dy);
}

void PackedLinear::add_parameter_gradients(const Tensor& x, const Tensor& dy) const {
  if (is_one_linear()) {
    kernels::add_outer_products(path_, linear().weight->gradient(), dy, x);
    if (linear().bias != nullptr) kernels::add_channel_sums(path_, linear().bias->gradient(), dy);
    return;
  }
  const Tensor matrix = at::zeros({out_, in_}, path_.full());
  const Tensor bias = at::zeros({out_}, path_.full());
  kernels::add_outer_products(path_, matrix, dy, x);
  kernels::add_channel_sums(path_, bias, dy);
  for (size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    kernels::write_scaled(path_, part.linear.weight->gradient(), block_of(part, matrix), packed_.scales[i],
                          Write::kAdd);
    kernels::write_scaled(path_, part.linear.bias->gradient(), rows_of(part, bias), packed_.scales[i], Write::kAdd);
  }
}

Traced PackedLinear::trace(const Tensor& x, const at::TensorOptions& result) const {
  return {forward(x, result), [this, x](const Tensor& gradient) {
            Tensor dx = kernels::empty_channels(x, in_, path_.full());
            backward(x, gradient.to(path_.type), dx, Write::kReplace);
            return dx;
          }};
}

}  // namespace revdarts
