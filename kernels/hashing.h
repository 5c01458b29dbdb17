#pragma once

#include <cstdint>
#include <vector>

#include "kernels/path.h"
#include "support/random.h"

namespace revdarts::kernels {

// Angular locality-sensitive hashing (Kitaev et al. 2020): bucket(q) = argmax [qR, -qR], with one R for each round.
// Many buckets are factorised: each factor has its own columns of R, and gives one digit of the bucket's number.
struct Hash {
  // A round's rotation depends on the key and its number alone, so more rounds only add to fewer.
  static Hash draw(RandomKey key, int64_t rounds, std::vector<int64_t> factors, int64_t head_width);

  std::vector<int64_t> factors;  // each even; none for a single bucket
  Tensor rotations;              // [rounds, half the factors' sum, head width], float, on the CPU
};

// From [batch, time, width] to [batch, heads, rounds, time].
namespace plain {
Tensor buckets_of(const Tensor& queries, int64_t heads, const Hash& hash);
}

namespace tuned {
Tensor buckets_of(const Tensor& queries, int64_t heads, const Hash& hash);
}

}  // namespace revdarts::kernels
