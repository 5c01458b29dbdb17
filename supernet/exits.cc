#include "supernet/exits.h"

#include <cmath>

#include "kernels/padding.h"

namespace revdarts {

Exits::Exits(const Scope& scope, const ModelSpec& spec, int64_t table_columns)
    : ends_(spec.exits().after().begin(), spec.exits().after().end()) {
  ends_.push_back(spec.decoder().node_size());
  if (count() == 1) return;
  const int64_t stream = int64_t{spec.two_stream() ? 2 : 1} * spec.width();
  sequence_ = Linear::declare(scope / "sequence", stream, count());
  token_ = Linear::declare(scope / "token", stream, count());
  for (int exit = 0; exit < last(); ++exit) {
    const Scope own = scope / std::to_string(exit);
    norms_.emplace_back(own / "norm", spec.width());
    halting_.push_back(Linear::declare(own / "halting", stream, 1));
    if (!spec.exits().separate()) continue;
    const Start normal{.noise = Start::kNormal, .spread = 1 / std::sqrt(table_columns)};
    tables_.emplace_back(own, Linear{own.declare("table", {spec.vocabulary_size(), table_columns}, normal), nullptr});
  }
}

Tensor Exits::of_sequence(const Tensor& stream, const Tensor& lengths) const {
  const Tensor real = kernels::plain::real_positions(lengths, stream.size(1)).unsqueeze(-1);
  return sequence_((kernels::plain::norm(stream) * real).sum(1) / lengths.unsqueeze(1));
}

Tensor Exits::of_token(const Tensor& stream) const { return token_(kernels::plain::norm(stream)); }

Tensor Exits::of_halting(const Tensor& stream, int exit) const {
  return halting_[exit](kernels::plain::norm(stream)).squeeze(-1);
}

}  // namespace revdarts
