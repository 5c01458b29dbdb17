#include "kernels/hashing.h"

#include <ATen/ops/empty.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/hashing.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/combine-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

// The buckets of one head at a vector of positions, in one round. Floats hold their numbers exactly.
HWY_INLINE Vector hash_lanes(Vectors queries, const float* rotation, int64_t head_width, const Hash& hash) {
  Vector buckets = zero();
  for (const int64_t factor : hash.factors) {
    const int64_t half = factor / 2;
    Vector largest = splat(-1);
    Vector digit = zero();
    combine(half, {rotation, head_width, 1}, queries, head_width, [&](int64_t column, Vector x) {
      const Vector own = hn::IfThenElse(hn::Lt(x, zero()), splat(static_cast<float>(column + half)),
                                        splat(static_cast<float>(column)));
      digit = hn::IfThenElse(hn::Gt(hn::Abs(x), largest), own, digit);
      largest = hn::Max(largest, hn::Abs(x));
    });
    buckets = hn::MulAdd(buckets, splat(static_cast<float>(factor)), digit);
    rotation += half * head_width;
  }
  return buckets;
}

Tensor hash_queries(const Tensor& queries, int64_t heads, const Hash& hash) {
  constexpr int64_t kChunkRows = 16;
  const Rows rows(queries);
  const int64_t rounds = hash.rotations.size(0);
  const int64_t head_width = rows.width / heads;
  const auto* rotations = hash.rotations.const_data_ptr<float>();
  const Tensor buckets = at::empty({heads * rounds, rows.count});
  const Rows output(buckets);
  on_each_thread(rows.count, kChunkRows, [&](Worker worker) {
    const Columns tile(rows.width, kChunkRows);
    while (const auto chunk = worker.next()) {
      tile.read(rows, chunk->begin, chunk->end - chunk->begin);
      for (int64_t i = 0; i < heads * rounds; ++i) {
        for_each_span(chunk->end - chunk->begin, [&](Span span) {
          const Vectors head{tile[i / rounds * head_width] + span.at, tile.stride()};
          store(hash_lanes(head, rotations + (i % rounds * hash.rotations.stride(0)), head_width, hash),
                output[i] + chunk->begin, span);
        });
      }
    }
  });
  return buckets.view({heads, rounds, queries.size(0), -1}).permute({2, 0, 1, 3}).to(at::kLong);
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace revdarts::kernels {

HWY_EXPORT(hash_queries);
Tensor tuned::buckets_of(const Tensor& queries, int64_t heads, const Hash& hash) {
  return (queries.is_cpu() ? HWY_DYNAMIC_POINTER(hash_queries) : plain::buckets_of)(queries, heads, hash);
}

}  // namespace revdarts::kernels
#endif
