#pragma once

#include "kernels/path.h"

namespace revdarts::kernels {

struct CrossEntropy {
  double smoothing = 0;
  int64_t ignored_target = -1;
  double gradient_scale = 1;
};

// Sums over positions, in nats.
struct LossSums {
  double smoothed = 0;
  double unsmoothed = 0;

  LossSums& operator+=(const LossSums& other) {
    smoothed += other.smoothed;
    unsmoothed += other.unsmoothed;
    return *this;
  }
};

// Positions whose logits should exist at one time: what a CPU's cache holds, or enough to keep a GPU busy.
int64_t positions_at_once(const Path& path, int64_t vocabulary_size);

// `logits` is [positions, vocabulary] and may be overwritten. If `gradient` is defined it gets that of the smoothed
// sum.
LossSums cross_entropy(const Path& path, const Tensor& logits, const Tensor& targets, const CrossEntropy& how,
                       const Tensor& gradient);

namespace tuned {
LossSums cross_entropy(const Tensor& logits, const Tensor& targets, const CrossEntropy& how, const Tensor& gradient);
}

}  // namespace revdarts::kernels
