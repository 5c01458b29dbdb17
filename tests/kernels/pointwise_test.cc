#include "kernels/activations.h"
#include "kernels/adam.h"
#include "kernels/arithmetic.h"
#include "kernels/cross_entropy.h"
#include "kernels/norm.h"
#include "kernels/stream.h"
#include "tests/kernels/twins.h"

namespace revdarts::kernels {
namespace {

constexpr std::array<int64_t, 5> kWidths = {2, 16, 21, 70, 150};

TEST(Pointwise, ActivationsEqualLibTorchs) {
  for_each_trial([](const Trial& trial) {
    for (const int64_t width : kWidths) {
      for (const bool gated : {false, true}) {
        const Tensor x = trial.random({3, 5, gated ? 2 * width : width}).mul_(width);
        const Tensor y = trial.random({3, 5, width});
        const Tensor dy = trial.random({3, 5, width});
        const Tensor dx = trial.random(x.sizes());
        (gated ? tuned::glu : tuned::relu)(x, y);
        (gated ? tuned::glu_backward : tuned::relu_backward)(x, dy, dx);

        const Tensor twin = leaf(x);
        const Tensor expected = gated ? at::glu(twin) : twin.relu();
        expected.backward(dy.to(at::kDouble));
        EXPECT_TRUE(close(y, expected, trial.tolerance()));
        EXPECT_TRUE(close(dx, twin.grad(), trial.tolerance()));
      }
    }
  });
}

TEST(Pointwise, SumsEqualTheirTwins) {
  for_each_trial([](const Trial& trial) {
    for (const int64_t width : kWidths) {
      const Tensor x = trial.random({3, 7 * width, width});
      const Tensor start = trial.floats(x.sizes());
      const auto results = [&](const Path& path) {
        const auto fresh = [&] { return start.to(path.full(), /*non_blocking=*/false, /*copy=*/true); };
        std::vector<Tensor> all = {fresh(), fresh(), fresh()[0][0]};
        write_scaled(path, all[0], x, 0.3, Write::kAdd);
        write_scaled(path, all[1], x, 0.3, Write::kReplace);
        add_channel_sums(path, all[2], x);
        all.push_back(at::tensor(dots(path, std::vector<Factors>(40, {x, x}))).slice(0, 30));
        return all;
      };
      const auto found = results(trial.path());
      const auto expected = results(trial.twin());
      for (size_t i = 0; i < found.size(); ++i) EXPECT_TRUE(close(found[i], expected[i], kFloatTolerance)) << i;
    }
  });
}

TEST(Pointwise, PooledNormEqualsItsTwinWithTies) {
  for_each_trial([](const Trial& trial) {
    for (const auto& [count, pooling] : {std::pair{1, Pooling::kMax}, {3, Pooling::kMax}, {3, Pooling::kMean}}) {
      for (const int64_t width : {16, 21, 70}) {
        const Tensor stream = trial.floats({2, 25, count * width}).mul(2).round();
        const Tensor gain = trial.floats({width});
        const Tensor dy = trial.random({2, 25, width});
        const auto run = [&](const Path& path) {
          const Pool pool{stream.to(path.full()).chunk(count, -1), pooling};
          const Tensor own_gain = gain.to(path.full());
          const Tensor dstream = at::ones_like(stream, path.full());
          const NormGradients sums{dstream.chunk(count, -1), at::ones_like(own_gain), at::ones_like(own_gain)};
          pooled_norm_backward(path, pool, own_gain, dy, sums);
          return std::array{pooled_norm(path, pool, own_gain, own_gain * 2), dstream, sums.gain, sums.bias};
        };
        const auto found = run(trial.path());
        const auto expected = run(trial.twin());
        for (size_t i = 0; i < found.size(); ++i) {
          EXPECT_TRUE(close(found[i], expected[i], i == 0 ? trial.tolerance() : kFloatTolerance)) << i;
        }
      }
    }
  });
}

TEST(Pointwise, AMaximumThatTiesGoesToTheFirstSplit) {
  const Tensor ones = at::ones({1, 1, 1});
  const std::vector sums = {ones * 0, ones * 0, ones * 0};
  plain::pool_backward({{ones * 0, ones, ones}, Pooling::kMax}, ones, sums);
  EXPECT_TRUE(at::cat(sums).flatten().equal(at::tensor({0.0F, 1.0F, 0.0F})));
}

TEST(Pointwise, TheStreamKernelsEqualTheirTwinsBitForBit) {
  for_each_trial([](const Trial& trial) {
    const Path own = trial.path();
    const Path twin = trial.twin(at::kFloat);
    for (const int64_t width : kWidths) {
      const Tensor update = trial.random({3, 5, width}).to(at::kFloat);
      const Tensor stream =
          update_stream(twin, at::zeros_like(update), trial.floats(update.sizes()), {.on_grid = true});
      const Dropout dropout{0.3, RandomKey(width), 11};
      for (const bool on_grid : {false, true}) {
        const StreamUpdate how{dropout, on_grid, -1};
        EXPECT_TRUE(update_stream(own, stream, update, how).equal(update_stream(twin, stream, update, how)));
      }
      const auto dropped = [&](const Path& path) { return apply_dropout(path, update, dropout, own.compute()); };
      EXPECT_TRUE(dropped(own).equal(dropped(twin)));
      EXPECT_EQ(grid_checksum(own, stream), grid_checksum(twin, stream));
      EXPECT_NE(grid_checksum(own, stream), grid_checksum(own, stream.flip(0)));
    }
  });
}

TEST(Pointwise, DropoutKeepsItsRateAndIgnoresSlicing) {
  const Tensor ones = at::ones({40, 50, 100});
  const auto mask = [&](const Tensor& x, const Dropout& dropout) {
    return apply_dropout(kTuned, x, dropout, x.options());
  };
  const Tensor whole = mask(ones, {0.3, RandomKey(1)});
  // 200,000 draws: the standard errors below are 0.001, 0.0015 and 0.0023.
  EXPECT_NEAR((whole == 0).to(at::kDouble).mean().item<double>(), 0.3, 0.005);
  EXPECT_NEAR(whole.mean().item<double>(), 1, 0.0075);
  for (const Tensor& other : {whole.roll(1, 0), whole.roll(1, 1), whole.roll(1, 2), mask(ones, {0.3, RandomKey(2)})}) {
    EXPECT_NEAR((whole * other).mean().item<double>(), 1, 0.012);
  }
  const auto part = [](const Tensor& x) { return x.slice(0, 7, 20).slice(1, 0, 9).contiguous(); };
  EXPECT_TRUE(mask(part(ones), {0.3, RandomKey(1), 7}).equal(part(whole)));
}

TEST(Pointwise, CrossEntropyEqualsLibTorchs) {
  for_each_trial([](const Trial& trial) {
    for (const int64_t size : {5, 32, 1003}) {
      const Tensor logits = trial.floats({9, size}) * 20 - 100;
      const Tensor targets = trial.integers(0, size, 9);
      targets[4].zero_();
      const CrossEntropy how{.smoothing = 0.1, .ignored_target = 0, .gradient_scale = 0.25};
      const Tensor gradient = trial.random({9, size});
      const Tensor twin_gradient = at::empty({9, size}, trial.twin().full());
      const LossSums expected = cross_entropy(trial.twin(), logits.to(at::kDouble), targets, how, twin_gradient);
      const LossSums found = cross_entropy(trial.path(), logits, targets, how, gradient);
      EXPECT_NEAR(found.smoothed, expected.smoothed, kFloatTolerance * expected.smoothed);
      EXPECT_NEAR(found.unsmoothed, expected.unsmoothed, kFloatTolerance * expected.unsmoothed);
      EXPECT_TRUE(close(gradient, twin_gradient, trial.tolerance()));
    }
  });
}

TEST(Pointwise, AdamAndAdamWEqualLibTorchs) {
  for_each_trial([](const Trial& trial) {
    for (const Path& path : {trial.path(), trial.twin(at::kFloat)}) {
      for (const bool shrinks : {false, true}) {
        const auto zeros = [&] { return at::zeros({77}, path.full()); };
        const AdamTensors ours{trial.floats({77}), zeros(), zeros(), zeros()};
        const AdamTensors theirs{ours.values.cpu().clone(), at::zeros({77}), at::zeros({77}), at::zeros({77})};
        for (int64_t number = 1; number <= 5; ++number) {
          theirs.gradients.copy_(ours.gradients.add_(trial.floats({77})) * 0.5);
          const int64_t version = ours.values._version();
          AdamStep step{.number = number, .rate = 0.1, .gradient_scale = 0.5};
          (shrinks ? step.shrinkage : step.weight_decay) = 0.01;
          adam_update(path, ours, step);
          EXPECT_GT(ours.values._version(), version);
          (shrinks ? at::_ops::_fused_adamw_::call : at::_ops::_fused_adam_::call)(
              {theirs.values}, {theirs.gradients}, {theirs.mean}, {theirs.variance}, {}, {at::scalar_tensor(number)},
              0.1, 0.9, 0.98, 0.01, 1e-8, /*amsgrad=*/false,
              /*maximize=*/false, {}, {});
        }
        EXPECT_TRUE(close(ours.values, theirs.values, kFloatTolerance));
        EXPECT_FALSE(ours.gradients.any().item<bool>());
      }
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels
