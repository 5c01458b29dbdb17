#include "kernels/hashing.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <numeric>
#include <utility>

#include "kernels/attention.h"

namespace revdarts::kernels {

Hash Hash::draw(RandomKey key, int64_t rounds, std::vector<int64_t> factors, int64_t head_width) {
  const Tensor rotations = at::empty({rounds, std::reduce(factors.begin(), factors.end()) / 2, head_width});
  for (int64_t round = 0; round < rounds; ++round) {
    rotations[round].normal_(0, 1, at::detail::createCPUGenerator(key.fold(round).bits()));
  }
  return {std::move(factors), rotations};
}

Tensor plain::buckets_of(const Tensor& queries, int64_t heads, const Hash& hash) {
  const Tensor q =
      by_head(queries.detach(), heads).unsqueeze(2).to(c10::promoteTypes(queries.scalar_type(), at::kFloat));
  const Tensor rotated = q.matmul(hash.rotations.to(q.options()).transpose(1, 2));
  Tensor buckets = at::zeros(rotated.sizes().slice(0, 4), q.options().dtype(at::kLong));
  int64_t first = 0;
  for (const int64_t factor : hash.factors) {
    const Tensor own = rotated.narrow(-1, std::exchange(first, first + (factor / 2)), factor / 2);
    buckets = (buckets * factor) + at::cat({own, -own}, -1).argmax(-1);
  }
  return buckets;
}

}  // namespace revdarts::kernels
