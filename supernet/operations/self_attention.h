#pragma once

#include "kernels/attention.h"
#include "supernet/operations/operation.h"

namespace revdarts {

// The input projection gives queries, keys and values side by side.
class SelfAttention : public Operation {
 public:
  SelfAttention(const Site& site, int64_t kept_width, bool shows_attention);

  Tensor core(const Tensor& x, const Context& context) const override;
  void note(const Tensor& x, const Context& context, Cache& cache) const override;
  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override;
  CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const override;
  Tensor attention_weights(const Tensor& x, const Context& context) const override;

  Units units() const override { return projected_units(Units::kHeads, heads_); }
  int64_t mixing_flops(int64_t length) const override { return 4 * length * parts().core_width; }

 protected:
  kernels::Attention over(const Tensor& x, const Context& context) const;
  int64_t heads() const { return heads_; }

 private:
  int64_t heads_;
  bool causal_;
};

}  // namespace revdarts
