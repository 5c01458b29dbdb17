#pragma once

#include <optional>

#include "kernels/dropout.h"
#include "supernet/linear.h"
#include "supernet/positions.h"

namespace revdarts {

// One table for source, target and output. Where it is not as wide as the model, it is factorised: a projection
// leads up to the model's width, and another down again. A table of lowered rank has one more factor, a basis.
class Embedding {
 public:
  Embedding(const Scope& scope, const ModelSpec& spec);

  // up(dropout(table[tokens] * sqrt(embedding) + positions)), for times from `first_time` on.
  Traced embed(const Tensor& tokens, int64_t first_time, const kernels::Dropout& dropout) const;

  // From the decoder's output to the table's width.
  Traced project_down(const Tensor& hidden) const;

  // From there to logits.
  const PackedLinear& output_layer() const { return table_; }

 private:
  Traced look_up(const Tensor& tokens) const;

  kernels::Path path_;
  PackedLinear table_;
  Positions positions_;
  std::optional<PackedLinear> up_;
  std::optional<PackedLinear> down_;
  std::optional<PackedLinear> basis_;  // [rank, embedding]
};

}  // namespace revdarts
