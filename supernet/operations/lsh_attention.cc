#include <ATen/ops/cat.h>

#include "kernels/banded_attention.h"
#include "kernels/hashing.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

// Kitaev et al. 2020. The input projection gives queries and values. A key is its query's direction, so similar ones
// hash alike, and a query attends within its bucket (see kernels::Band).
class LshAttention final : public Operation {
 public:
  explicit LshAttention(const Site& site)
      : Operation({.input = Linear::declare(site.scope / "input", site.width, 2 * site.inner_width),
                   .core_width = site.inner_width,
                   .output = Linear::declare(site.scope / "output", site.inner_width, site.width),
                   .kept_width = 3 * site.inner_width}),
        site_(site) {}

  Tensor core(const Tensor& x, const Context& context) const override {
    const Tensor queries = queries_in(x);
    return kernels::plain::attend(over(x, context),
                                  band(kernels::plain::buckets_of(queries, site_.heads, hash(context))));
  }

  Tensor step(const Tensor& x, const Context& context, Cache& cache) const override {
    const Tensor queries = queries_in(x);
    const std::vector latest = {kernels::plain::directions(queries, site_.heads).to(x.scalar_type()), values_in(x),
                                kernels::plain::buckets_of(queries, site_.heads, hash(context))};
    const std::vector<Tensor>& past = cache.of_target;
    cache.of_target = past.empty() ? latest
                                   : std::vector{at::cat({past[0], latest[0]}, 1), at::cat({past[1], latest[1]}, 1),
                                                 at::cat({past[2], latest[2]}, -1)};
    const std::vector<Tensor>& all = cache.of_target;
    return kernels::plain::attend({queries, all[0], all[1], site_.heads}, kernels::plain::seen_by_last(band(all[2])));
  }

  CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const override {
    const Tensor queries = queries_in(x);
    const kernels::tuned::Attended attended =
        kernels::tuned::attend(over(x, context), band(kernels::tuned::buckets_of(queries, site_.heads, hash(context))));
    y.copy_(attended.value);
    return [this, attended](const Tensor& dy, const Tensor& dx) {
      const kernels::AttentionGradients gradients = attended.backward(dy);
      queries_in(dx).copy_(gradients.queries);
      values_in(dx).copy_(gradients.values);
    };
  }

  Units units() const override { return projected_units(Units::kHeads, site_.heads); }

  int64_t mixing_flops(int64_t length) const override {
    return 4 * site_.rounds * std::min(length, 2 * site_.chunk) * site_.inner_width;
  }

 private:
  Tensor queries_in(const Tensor& x) const { return x.slice(-1, 0, site_.inner_width); }
  Tensor values_in(const Tensor& x) const { return x.slice(-1, site_.inner_width); }

  kernels::Attention over(const Tensor& x, const Context& context) const {
    return {queries_in(x), queries_in(x), values_in(x), site_.heads, site_.causal ? Tensor() : context.lengths,
            site_.causal};
  }

  kernels::Band band(const Tensor& buckets) const { return {site_.chunk, buckets, /*shared=*/true}; }

  // Decoding asks for the same one at every step.
  const kernels::Hash& hash(const Context& context) const {
    const RandomKey key = context.key.fold("rotations");
    if (std::exchange(hash_key_, key.bits()) != key.bits()) {
      hash_ = kernels::Hash::draw(key, site_.rounds, site_.bucket_factors, site_.inner_width / site_.heads);
    }
    return hash_;
  }

  Site site_;
  mutable std::optional<uint64_t> hash_key_;
  mutable kernels::Hash hash_;
};

}  // namespace

std::unique_ptr<Operation> make_lsh_attention(const Site& site) { return std::make_unique<LshAttention>(site); }

}  // namespace revdarts
