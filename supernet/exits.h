#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "supernet/linear.h"
#include "supernet/model.pb.h"
#include "supernet/norm.h"

namespace revdarts {

// Where a token may leave the decoder (Elbayad et al. 2020), and the classifiers that say when. Exits count from 0. The
// last is the decoder's end, which every model has.
class Exits {
 public:
  Exits(const Scope& scope, const ModelSpec& spec, int64_t table_columns);

  int count() const { return static_cast<int>(ends_.size()); }
  int last() const { return count() - 1; }
  // The nodes that have run at an exit.
  int64_t end(int exit) const { return ends_[exit]; }

  // These two are null where the exit uses the model's own.
  const Norm* norm(int exit) const { return exit < last() ? &norms_[exit] : nullptr; }
  const PackedLinear* table(int exit) const { return exit < std::ssize(tables_) ? &tables_[exit] : nullptr; }

  // Logits, plain and differentiable. Over the exits, [batch, exits], from the encoder's last stream:
  Tensor of_sequence(const Tensor& stream, const Tensor& lengths) const;
  // Over the exits, [batch, time, exits], from the stream at the first:
  Tensor of_token(const Tensor& stream) const;
  // Of halting at this early one, [batch, time], from its stream:
  Tensor of_halting(const Tensor& stream, int exit) const;

 private:
  std::vector<int64_t> ends_;
  std::deque<Norm> norms_;
  std::deque<PackedLinear> tables_;
  std::vector<Linear> halting_;
  Linear sequence_{};
  Linear token_{};
};

}  // namespace revdarts
