#include "reversible/coupling.h"

#include "tests/files.h"
#include "tests/tensors.h"

namespace revdarts::reversible {
namespace {

using kernels::Pooling;

constexpr int64_t kSplitWidth = 5;

// A G of the user's own: tanh(H W_node).
struct Network {
  Network(int64_t splits, Pooling pooling, at::ScalarType type)
      : coupling{.nodes = 6 * splits, .splits = splits, .pooling = pooling, .on_grid = type != at::kDouble},
        path{.type = type, .tuned = type != at::kDouble},
        weights(at::randn({coupling.nodes, kSplitWidth, kSplitWidth}, type).mul(0.3).requires_grad_()) {}

  Tensor g(int64_t node, const Tensor& pooled) const { return pooled.matmul(weights[node]).tanh(); }
  Tensor random_input(int64_t time = 3) const { return at::randn({2, time, coupling.splits * kSplitWidth}, path.type); }

  Traced run(const Tensor& input, Backprop backprop) const {
    Coupling how = coupling;
    how.backprop = backprop;
    const auto branch = [this](int64_t node, const kernels::Pool& others) {
      return autograd_update([&](const Tensor& pooled) { return g(node, pooled); }, others);
    };
    return run_stack(path, how, branch, input);
  }

  // The paper's equations under ordinary autograd.
  Tensor by_autograd(const Tensor& input) const {
    std::vector<Tensor> splits = input.chunk(coupling.splits, -1);
    for (int64_t node = 0; node < coupling.nodes; ++node) {
      std::vector<Tensor> others = splits;
      if (others.size() > 1) others.erase(others.begin() + (node % coupling.splits));
      const Tensor pooled = coupling.pooling == Pooling::kMax ? at::stack(others).amax(0) : at::stack(others).mean(0);
      splits[node % coupling.splits] = splits[node % coupling.splits] + g(node, pooled);
    }
    return at::cat(splits, -1);
  }

  Tensor take_gradient() const { return std::exchange(weights.mutable_grad(), Tensor()); }

  Coupling coupling;
  kernels::Path path;
  Tensor weights;
};

void for_each_network(at::ScalarType type, const std::function<void(const Network&)>& test) {
  at::manual_seed(1);
  for (const int64_t splits : {1, 2, 3, 5}) {
    for (const Pooling pooling : {Pooling::kMax, Pooling::kMean}) test({splits, pooling, type});
  }
}

TEST(Reversible, EveryBackpropEqualsAutograd) {
  for_each_network(at::kDouble, [](const Network& network) {
    const Tensor input = network.random_input().requires_grad_();
    const Tensor gradient = network.random_input();
    const Tensor expected = network.by_autograd(input);
    expected.backward(gradient);
    const Tensor expected_weights = network.take_gradient();
    for (const Backprop backprop : {Backprop::kStore, Backprop::kCheckpoint, Backprop::kReconstruct}) {
      const Traced found = network.run(input, backprop);
      EXPECT_TRUE(close(found.value, expected, kDoubleTolerance));
      EXPECT_TRUE(close(found.backward(gradient), input.grad(), kDoubleTolerance));
      EXPECT_TRUE(close(network.take_gradient(), expected_weights, kDoubleTolerance));
    }
  });
}

TEST(Reversible, OnTheGridReconstructionIsExactEvenWithTwoPassesInFlight) {
  for_each_network(at::kFloat, [](const Network& network) {
    const std::array inputs = {network.random_input(3), network.random_input(7)};
    const auto gradients = [&](Backprop backprop) {
      const Traced first = network.run(inputs[0], backprop);
      const Traced second = network.run(inputs[1], backprop);
      const Tensor of_first = first.backward(inputs[0]).flatten();
      const Tensor of_second = second.backward(inputs[1]).flatten();
      return at::cat({of_first, of_second, network.take_gradient().flatten()});
    };
    EXPECT_TRUE(gradients(Backprop::kReconstruct).equal(gradients(Backprop::kStore)));
  });
}

Traced run_with(const kernels::Path& path, const std::function<Tensor(const Tensor&)>& g) {
  const auto branch = [g](int64_t /*node*/, const kernels::Pool& others) { return autograd_update(g, others); };
  return run_stack(path, {.nodes = 4}, branch, at::ones({1, 2, 4}));
}

TEST(Reversible, AGThatChangesBetweenRunsIsCaught) {
  for (const kernels::Path& path : {kTuned, kPlain}) {
    const Traced result = run_with(path, [](const Tensor& pooled) { return pooled * at::rand_like(pooled); });
    EXPECT_THAT([&] { result.backward(result.value); }, fails_with("did not give back"));
  }
}

TEST(Reversible, LeavingTheGridIsDivergence) {
  for (const kernels::Path& path : {kTuned, kPlain}) {
    EXPECT_NO_THROW(run_with(path, [](const Tensor& pooled) { return at::full_like(pooled, 2047); }));
    EXPECT_THROW(run_with(path, [](const Tensor& pooled) { return at::full_like(pooled, 2048); }), Divergence);
    EXPECT_THROW(run_with(path, [](const Tensor& pooled) { return pooled / 0; }), Divergence);
  }
}

}  // namespace
}  // namespace revdarts::reversible
