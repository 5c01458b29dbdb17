#pragma once

#include <cmath>

#include "kernels/path.h"

namespace revdarts::kernels {

struct AdamStep {
  int64_t number = 1;  // from 1
  double rate = 0;
  double beta1 = 0.9;
  double beta2 = 0.98;
  double epsilon = 1e-8;
  double weight_decay = 0;    // added to the gradient, as in DARTS
  double shrinkage = 0;       // weight decay apart from the gradient, as in AdamW
  double gradient_scale = 1;  // clipping

  double step_size() const { return rate / (1 - std::pow(beta1, number)); }
  double kept_share() const { return 1 - (rate * shrinkage); }
  double variance_correction() const { return 1 / (1 - std::pow(beta2, number)); }
};

struct AdamTensors {
  Tensor values;
  Tensor gradients;  // zeroed for the next step
  Tensor mean;
  Tensor variance;
};

void adam_update(const Path& path, const AdamTensors& tensors, const AdamStep& step);

namespace tuned {
void adam_update(const AdamTensors& tensors, const AdamStep& step);
}

}  // namespace revdarts::kernels
