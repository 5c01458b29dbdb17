#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "kernels/product.h"
#include "kernels/quantization.h"
#include "reversible/traced.h"
#include "supernet/parameters.h"

namespace revdarts {

struct Linear {
  const Parameter* weight;  // [out, in]
  const Parameter* bias;    // may be null

  static Linear declare(const Scope& scope, int64_t in, int64_t out);

  int64_t in() const { return weight->shape[1]; }
  int64_t out() const { return weight->shape[0]; }

  // Plain and differentiable, in x's type.
  Tensor operator()(const Tensor& x) const;
};

// One or more Linears as a single matrix product with an explicit backward pass. Each is scaled and placed in the
// matrix; where they overlap they add. The matrix is packed again only when a weight or a scale has changed.
class PackedLinear {
 public:
  struct Part {
    Linear linear;
    int64_t input_offset = 0;
    int64_t output_offset = 0;
  };

  // The outputs before `first_output` are left out. There is then no backward pass.
  PackedLinear(const Scope& scope, std::vector<Part> parts, int64_t first_output = 0);
  PackedLinear(const Scope& scope, Linear linear) : PackedLinear(scope, std::vector{Part{linear}}) {}

  int64_t in() const { return in_; }
  int64_t out() const { return out_ - first_output_; }
  const Linear& linear() const { return parts_.front().linear; }

  // One for each part. They start as 1.
  void set_scales(const std::vector<double>& scales) const;

  // x and dy have the path's compute type.
  void forward(const Tensor& x, const Tensor& y) const;
  Tensor forward(const Tensor& x, const at::TensorOptions& result) const;
  // Writes the input's gradient to dx, and adds to the gradients of the parts that are being trained.
  void backward(const Tensor& x, const Tensor& dy, const Tensor& dx, kernels::Write write) const;

  // Both passes, for a gradient of any type. The input's gradient has the full type.
  Traced trace(const Tensor& x, const at::TensorOptions& result) const;

 private:
  struct Packed {
    std::mutex mutex;  // batches are translated side by side
    int64_t version = -1;
    std::vector<double> scales;
    Tensor bias;
    kernels::PackedMatrix forward;
    kernels::IntegerMatrix integers;  // in place of `forward`
    kernels::PackedMatrix backward;   // empty until a backward pass needs it
  };

  bool is_one_linear() const { return parts_.size() == 1 && packed_.scales.front() == 1; }
  bool in_integers() const { return path_.integers && linear().weight->bits < 32; }
  void refresh(bool for_backward) const;
  void add_parameter_gradients(const Tensor& x, const Tensor& dy) const;

  kernels::Path path_;
  std::vector<Part> parts_;
  int64_t first_output_;
  int64_t in_ = 0;
  int64_t out_ = 0;
  mutable Packed packed_;
};

}  // namespace revdarts
