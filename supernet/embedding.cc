#include "supernet/embedding.h"

#include <ATen/ops/embedding.h>

#include <cmath>

#include "kernels/arithmetic.h"

namespace revdarts {
namespace {

Linear declare_table(const Scope& scope, const ModelSpec& spec) {
  const Start normal{.noise = Start::kNormal, .spread = 1 / std::sqrt(spec.embedding())};
  const int64_t columns = spec.rank() > 0 ? spec.rank() : spec.embedding();
  return {scope.declare("table", {spec.vocabulary_size(), columns}, normal), nullptr};
}

Traced unchanged(const Tensor& x) { return {x, std::identity()}; }

}  // namespace

Embedding::Embedding(const Scope& scope, const ModelSpec& spec)
    : path_(scope.path()), table_(scope, declare_table(scope, spec)), positions_(scope, spec) {
  if (spec.rank() > 0) {
    const Start normal{.noise = Start::kNormal, .spread = 1 / std::sqrt(spec.rank())};
    basis_.emplace(scope, Linear{scope.declare("basis", {spec.rank(), spec.embedding()}, normal), nullptr});
  }
  if (spec.embedding() == spec.width()) return;
  up_.emplace(scope, Linear::declare(scope / "up", spec.embedding(), spec.width()));
  down_.emplace(scope, Linear::declare(scope / "down", spec.width(), spec.embedding()));
}

Traced Embedding::look_up(const Tensor& tokens) const {
  const Parameter* table = table_.linear().weight;
  const Parameter* basis = basis_ ? basis_->linear().weight : nullptr;
  const Tensor rows = at::embedding(table->value, tokens);
  return {basis != nullptr ? rows.matmul(basis->value) : rows,
          [=, codes = basis != nullptr ? rows.flatten(0, 1) : Tensor()](Tensor gradient) {
            gradient = gradient.flatten(0, 1);
            if (basis != nullptr) {
              if (basis->trainable()) basis->gradient().addmm_(codes.t(), gradient);
              gradient = gradient.mm(basis->value.t());
            }
            if (table->trainable()) kernels::add_to_rows(table->gradient(), tokens.flatten(), gradient);
            return Tensor();
          }};
}

Traced Embedding::embed(const Tensor& tokens, int64_t first_time, const kernels::Dropout& dropout) const {
  const Traced rows = look_up(tokens);
  const double scale = std::sqrt(rows.value.size(-1));
  const Tensor sum = positions_.at(first_time, tokens.size(1)).add(rows.value, scale);
  const Tensor dropped = kernels::apply_dropout(path_, sum, dropout, up_ ? path_.compute() : path_.full());
  const Traced projected = up_ ? up_->trace(dropped, path_.full()) : unchanged(dropped);
  return {projected.value, [=, this, to_table = rows.backward, backward = projected.backward](const Tensor& gradient) {
            if (!table_.linear().weight->trainable() && !positions_.trainable() &&
                !(up_ && up_->linear().weight->trainable()))
              return Tensor();
            const Tensor dsum = kernels::apply_dropout(path_, backward(gradient), dropout, path_.full());
            positions_.backward(first_time, dsum);
            return to_table(dsum.mul_(scale));
          }};
}

Traced Embedding::project_down(const Tensor& hidden) const {
  const Traced down = down_ ? down_->trace(hidden, path_.compute()) : unchanged(hidden);
  return basis_ ? down.then(basis_->trace(down.value, path_.compute())) : down;
}

}  // namespace revdarts
