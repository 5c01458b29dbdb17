#include "kernels/gpu/launch.cuh"

namespace revdarts::kernels::gpu {
namespace {

__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

}  // namespace

void relu(const Tensor& x, const Tensor& y) {
  const View input(x);
  const View output(y);
  for_each_element(input,
                   [=] __device__(int row, int c) { output.set(row, c, input(row, c) < 0 ? 0 : input(row, c)); });
}

void relu_backward(const Tensor& x, const Tensor& dy, const Tensor& dx) {
  const View input(x);
  const View from(dy);
  const View to(dx);
  for_each_element(input, [=] __device__(int row, int c) {
    const float gradient = from(row, c);
    to.set(row, c, input(row, c) > 0 ? gradient : 0);
  });
}

void glu(const Tensor& x, const Tensor& y) {
  const View input(x);
  const View output(y);
  for_each_element(output, [=] __device__(int row, int c) {
    output.set(row, c, input(row, c) * sigmoid(input(row, output.width() + c)));
  });
}

void glu_backward(const Tensor& x, const Tensor& dy, const Tensor& dx) {
  const View input(x);
  const View from(dy);
  const View to(dx);
  for_each_element(from, [=] __device__(int row, int c) {
    const float value = input(row, c);
    const float gate = sigmoid(input(row, from.width() + c));
    const float through_gate = from(row, c) * gate;
    to.set(row, c, through_gate);
    to.set(row, from.width() + c, through_gate * value * (1 - gate));
  });
}

void write_scaled(const Tensor& y, const Tensor& x, double scale, Write write) {
  const View to(y);
  const View from(x);
  const auto factor = static_cast<float>(scale);
  for_each_element(from, [=] __device__(int row, int c) {
    to.set(row, c, fmaf(from(row, c), factor, write == Write::kAdd ? to(row, c) : 0));
  });
}

void adam_update(const AdamTensors& tensors, const AdamStep& step) {
  const View values(tensors.values);
  const View gradients(tensors.gradients);
  const View means(tensors.mean);
  const View variances(tensors.variance);
  const auto clip = static_cast<float>(step.gradient_scale);
  const auto decay = static_cast<float>(step.weight_decay);
  const auto mean_rate = static_cast<float>(1 - step.beta1);
  const auto variance_rate = static_cast<float>(1 - step.beta2);
  const auto correction = static_cast<float>(step.variance_correction());
  const auto epsilon = static_cast<float>(step.epsilon);
  const auto size = static_cast<float>(step.step_size());
  const auto kept = static_cast<float>(step.kept_share());
  for_each_element(values, [=] __device__(int row, int c) {
    const float value = values(row, c);
    const float gradient = (gradients(row, c) * clip) + (value * decay);
    const float mean = means(row, c) + ((gradient - means(row, c)) * mean_rate);
    const float variance = variances(row, c) + (((gradient * gradient) - variances(row, c)) * variance_rate);
    means.set(row, c, mean);
    variances.set(row, c, variance);
    values.set(row, c, (value * kept) - (size * mean / (sqrtf(variance * correction) + epsilon)));
    gradients.set(row, c, 0);
  });
}

}  // namespace revdarts::kernels::gpu
