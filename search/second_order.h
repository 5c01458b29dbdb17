#pragma once

#include "training/loss.h"

namespace revdarts {

// A batch with the key of its dropout masks.
struct Sample {
  const Batch* batch;
  RandomKey key;
};

struct Unrolling {
  double rate = 0;  // xi
  // eps * |v|. The grid's rounding spoils small ones, and the loss's kinks large ones; DARTS's 0.01 is on the small
  // side.
  double radius = 0.05;
};

// Adds the gradient of L_alpha(w', alpha) to alpha's, where w' is one step ahead (Liu et al. 2019):
//
//   w' = w - xi * grad_w L_weights(w)          v = grad_w' L_alpha(w')
//   g  = grad_alpha L_alpha(w') - xi * [grad_alpha L_weights(w + eps v) - grad_alpha L_weights(w - eps v)] / (2 eps)
//
// The difference needs no second derivatives, so it works under reconstruction. The weights end as they began.
// Both sets' gradients must be zero, and the weights' are again afterwards.
void add_second_order_gradient(Model& model, const Sample& for_weights, const Sample& for_alpha,
                               const TrainingSettings& settings, const Unrolling& unrolling,
                               const Distillation* distillation = nullptr);

}  // namespace revdarts
