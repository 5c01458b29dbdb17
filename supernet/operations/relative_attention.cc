#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>

#include <cmath>

#include "supernet/operations/registry.h"
#include "supernet/operations/self_attention.h"

namespace revdarts {
namespace {

constexpr int64_t kFarthest = 8;

// Shaw et al. 2018, on the keys alone: query i meets k_j + a_(j - i). Distances are clipped, and the heads share a.
class RelativeAttention final : public SelfAttention {
 public:
  explicit RelativeAttention(const Site& site)
      : SelfAttention(site, 6 * site.inner_width, /*shows_attention=*/true),
        distances_(
            site.scope.declare("distances", {(2 * kFarthest) + 1, site.inner_width / site.heads},
                               {.noise = Start::kNormal, .spread = 1 / std::sqrt(site.inner_width / site.heads)})) {}

  Tensor core(const Tensor& x, const Context& context) const override {
    return attend(over(widened(x), context)).to(x.dtype());
  }

  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override {
    note(x, context, cache);
    const auto past = widened(kernels::recall(cache[0], context.target)).chunk(2, -1);
    y.copy_(attend({widened(x.narrow(-1, 0, parts().core_width)), past[0], past[1], heads()}));
  }

  CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const override {
    return Operation::tuned_core(x, context, y);  // NOLINT(bugprone-parent-virtual-call): that kernel takes no bias
  }

  Tensor attention_weights(const Tensor& x, const Context& context) const override {
    return weigh(over(widened(x), context));
  }

 private:
  Tensor widened(const Tensor& x) const { return x.to(distances_->leaf.dtype()); }

  // The queries are the last of the keys' positions.
  Tensor weigh(const kernels::Attention& attention) const {
    const Tensor queries = kernels::plain::by_head(attention.queries, attention.heads);
    const Tensor times = at::arange(attention.keys.size(1), queries.options().dtype(at::kLong));
    const Tensor distances = (times - times.slice(0, -queries.size(2)).unsqueeze(1)).clamp(-kFarthest, kFarthest);
    const Tensor by_distance = queries.matmul(distances_->leaf.t());
    const Tensor index = (distances + kFarthest).expand({queries.size(0), queries.size(1), -1, -1});
    return kernels::plain::attention_weights(attention, by_distance.gather(-1, index));
  }

  Tensor attend(const kernels::Attention& attention) const {
    return kernels::plain::join_heads(
        weigh(attention).matmul(kernels::plain::by_head(attention.values, attention.heads)));
  }

  const Parameter* distances_;
};

}  // namespace

std::unique_ptr<Operation> make_relative_attention(const Site& site) {
  return std::make_unique<RelativeAttention>(site);
}

}  // namespace revdarts
