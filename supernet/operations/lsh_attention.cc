#include <ATen/ops/cat.h>

#include <mutex>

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

  void note(const Tensor& x, const Context& context, Cache& cache) const override {
    const Tensor queries = queries_in(x);
    const Tensor keys = kernels::plain::directions(queries, site_.heads).to(x.scalar_type());
    kernels::remember(cache[0], at::cat({keys, values_in(x)}, -1), context.target);
    kernels::remember(cache[1], kernels::plain::buckets_of(queries, site_.heads, hash(context)).flatten(1).unsqueeze(1),
                      context.target);
  }

  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override {
    note(x, context, cache);
    const auto past = kernels::recall(cache[0], context.target).chunk(2, -1);
    const Tensor buckets = kernels::recall(cache[1], context.target).transpose(1, 2).unflatten(1, {site_.heads, -1});
    y.copy_(kernels::plain::attend({queries_in(x), past[0], past[1], site_.heads},
                                   kernels::plain::seen_by_last(band(buckets))));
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
  kernels::Hash hash(const Context& context) const {
    const std::scoped_lock lock(mutex_);
    const RandomKey key = context.key.fold("rotations");
    if (std::exchange(hash_key_, key.bits()) != key.bits()) {
      hash_ = kernels::Hash::draw(key, site_.rounds, site_.bucket_factors, site_.inner_width / site_.heads);
    }
    return hash_;
  }

  Site site_;
  mutable std::mutex mutex_;
  mutable std::optional<uint64_t> hash_key_;
  mutable kernels::Hash hash_;
};

}  // namespace

std::unique_ptr<Operation> make_lsh_attention(const Site& site) { return std::make_unique<LshAttention>(site); }

}  // namespace revdarts
