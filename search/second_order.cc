#include "search/second_order.h"

#include <cmath>

#include "kernels/arithmetic.h"
#include "training/learner.h"

namespace revdarts {

void add_second_order_gradient(Model& model, const Sample& for_weights, const Sample& for_alpha,
                               const TrainingSettings& settings, const Unrolling& unrolling,
                               const Distillation* distillation) {
  const ParameterSet& weights = model.weights();
  const ParameterSet& alphas = model.alphas();
  const auto backward = [&](const Sample& sample, std::initializer_list<const ParameterSet*> sets) {
    train_only(model, sets);
    accumulate_gradients(model, *sample.batch, settings, sample.key, {distillation});
  };
  const auto take = [](const Tensor& gradients) {
    Tensor copy = gradients.clone();
    gradients.zero_();
    return copy;
  };
  const Tensor w = weights.values().clone();

  backward(for_weights, {&weights});
  weights.values().sub_(weights.gradients(), unrolling.rate);
  weights.gradients().zero_();

  backward(for_alpha, {&weights, &alphas});
  const Tensor direct = take(alphas.gradients());
  const Tensor& v = weights.gradients();
  const double eps = unrolling.radius / std::sqrt(kernels::dot(model.path(), v, v));

  const auto gradient_at = [&](double offset) {
    weights.values().copy_(w).add_(v, offset);
    backward(for_weights, {&alphas});
    return take(alphas.gradients());
  };
  // Where v is zero, so is the correction.
  if (std::isfinite(eps)) direct.sub_(gradient_at(eps).sub_(gradient_at(-eps)), unrolling.rate / (2 * eps));

  alphas.gradients().copy_(direct);
  weights.values().copy_(w);
  weights.gradients().zero_();
}

}  // namespace revdarts
