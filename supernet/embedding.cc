#include "supernet/embedding.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/stack.h>

#include <cmath>

#include "kernels/arithmetic.h"

namespace revdarts {
namespace {

Linear declare_table(const Scope& scope, const ModelSpec& spec) {
  const Start normal{.noise = Start::kNormal, .spread = 1 / std::sqrt(spec.embedding())};
  return {scope.declare("table", {spec.vocabulary_size(), spec.embedding()}, normal), nullptr};
}

Traced unchanged(const Tensor& x) { return {x, std::identity()}; }

}  // namespace

Embedding::Embedding(const Scope& scope, const ModelSpec& spec)
    : path_(scope.path()), table_(scope, declare_table(scope, spec)) {
  if (spec.embedding() == spec.width()) return;
  up_.emplace(scope, Linear::declare(scope / "up", spec.embedding(), spec.width()));
  down_.emplace(scope, Linear::declare(scope / "down", spec.width(), spec.embedding()));
}

Traced Embedding::embed(const Tensor& tokens, int64_t first_time, const kernels::Dropout& dropout) const {
  const Parameter* table = table_.linear().weight;
  const double scale = std::sqrt(table_.in());
  const Tensor sum = sinusoids(first_time, tokens.size(1)).add(at::embedding(table->value, tokens), scale);
  const Tensor dropped = kernels::apply_dropout(path_, sum, dropout, up_ ? path_.compute() : path_.full());
  const Traced projected = up_ ? up_->trace(dropped, path_.full()) : unchanged(dropped);
  return {projected.value, [=, this, backward = projected.backward](const Tensor& gradient) {
            if (table->trainable()) {
              const Tensor rows = kernels::apply_dropout(path_, backward(gradient), dropout, path_.full());
              kernels::add_to_rows(table->gradient(), tokens.flatten(), rows.flatten(0, 1).mul_(scale));
            } else if (up_ && up_->linear().weight->trainable()) {
              backward(gradient);
            }
            return Tensor();
          }};
}

Traced Embedding::project_down(const Tensor& hidden) const {
  return down_ ? down_->trace(hidden, path_.compute()) : unchanged(hidden);
}

// Channels 2i and 2i + 1 are the sine and cosine of time / 10000^(2i / width).
Tensor Embedding::sinusoids(int64_t first_time, int64_t count) const {
  if (!sinusoids_.defined() || sinusoids_.size(0) < first_time + count) {
    const int64_t width = table_.in();
    const Tensor rates =
        (at::arange(0, width, 2, at::kDouble) * (-std::log(10000.0) / static_cast<double>(width))).exp();
    const Tensor angles = at::arange(2 * (first_time + count), at::kDouble).outer(rates);
    sinusoids_ = at::stack({angles.sin(), angles.cos()}, -1).flatten(1).narrow(1, 0, width).to(path_.full());
  }
  return sinusoids_.narrow(0, first_time, count);
}

}  // namespace revdarts
