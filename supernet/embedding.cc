#include "supernet/embedding.h"

#include <ATen/ops/embedding.h>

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
    : path_(scope.path()), table_(scope, declare_table(scope, spec)), positions_(scope, spec) {
  if (spec.embedding() == spec.width()) return;
  up_.emplace(scope, Linear::declare(scope / "up", spec.embedding(), spec.width()));
  down_.emplace(scope, Linear::declare(scope / "down", spec.width(), spec.embedding()));
}

Traced Embedding::embed(const Tensor& tokens, int64_t first_time, const kernels::Dropout& dropout) const {
  const Parameter* table = table_.linear().weight;
  const double scale = std::sqrt(table_.in());
  const Tensor sum = positions_.at(first_time, tokens.size(1)).add(at::embedding(table->value, tokens), scale);
  const Tensor dropped = kernels::apply_dropout(path_, sum, dropout, up_ ? path_.compute() : path_.full());
  const Traced projected = up_ ? up_->trace(dropped, path_.full()) : unchanged(dropped);
  return {projected.value, [=, this, backward = projected.backward](const Tensor& gradient) {
            if (!table->trainable() && !positions_.trainable() && !(up_ && up_->linear().weight->trainable()))
              return Tensor();
            const Tensor rows = kernels::apply_dropout(path_, backward(gradient), dropout, path_.full());
            positions_.backward(first_time, rows);
            if (table->trainable())
              kernels::add_to_rows(table->gradient(), tokens.flatten(), rows.flatten(0, 1).mul_(scale));
            return Tensor();
          }};
}

Traced Embedding::project_down(const Tensor& hidden) const {
  return down_ ? down_->trace(hidden, path_.compute()) : unchanged(hidden);
}

}  // namespace revdarts
