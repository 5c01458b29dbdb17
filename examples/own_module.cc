// Trains 24 layers of a module of your own, with the activation memory of one.

#include <torch/nn/module.h>
#include <torch/nn/modules/linear.h>
#include <torch/utils.h>

#include <iostream>

#include "reversible/coupling.h"

namespace reversible = revdarts::reversible;
using at::Tensor;

// It must give the same bits when it is run again, so it draws no random numbers.
class Layer : public torch::nn::Module {
 public:
  explicit Layer(int64_t width) : linear_(register_module("linear", torch::nn::Linear(width, width))) {}

  Tensor forward(const Tensor& x) { return 0.1 * linear_(x).tanh(); }

 private:
  torch::nn::Linear linear_;
};

int main() try {
  constexpr int64_t kWidth = 16;
  const reversible::Coupling coupling{.nodes = 24, .splits = 2, .backprop = reversible::Backprop::kReconstruct};
  torch::manual_seed(1);
  torch::nn::Module network;
  std::vector<std::shared_ptr<Layer>> layers(coupling.nodes);
  for (size_t i = 0; i < layers.size(); ++i)
    layers[i] = network.register_module(std::to_string(i), std::make_shared<Layer>(kWidth / coupling.splits));
  const reversible::Branch branch = [&](int64_t node, const revdarts::kernels::Pool& others) {
    return reversible::autograd_update([&](const Tensor& pooled) { return layers[node]->forward(pooled); }, others);
  };

  const Tensor input = torch::randn({4, 10, kWidth});
  const Tensor wanted = input + (0.5 * input.flip(-1));
  for (int step = 0; step <= 40; ++step) {
    network.zero_grad();
    const revdarts::Traced output = reversible::run_stack({}, coupling, branch, input);
    const Tensor error = output.value - wanted;
    // Rebuilds each layer's input on the way back, and adds to the gradients of its parameters.
    output.backward(2 * error / error.numel());
    for (const Tensor& weight : network.parameters()) weight.detach().sub_(weight.grad(), /*alpha=*/20);
    if (step % 10 == 0) std::cout << "step " << step << " loss " << error.square().mean().item<double>() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
