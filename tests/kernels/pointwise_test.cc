#include "kernels/activations.h"
#include "kernels/adam.h"
#include "kernels/arithmetic.h"
#include "kernels/cross_entropy.h"
#include "kernels/norm.h"
#include "kernels/stream.h"
#include "tests/kernels/twins.h"

namespace revdarts::kernels {
namespace {

constexpr std::array<int64_t, 4> kWidths = {2, 16, 21, 70};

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
      const Tensor x = trial.random({3, 7, width});
      const Tensor start = at::randn({3, 7, width});
      const auto results = [&](const Path& path) {
        const auto fresh = [&] { return start.to(path.full(), /*non_blocking=*/false, /*copy=*/true); };
        std::vector<Tensor> all = {fresh(), fresh(), fresh()[0][0]};
        write_scaled(path, all[0], x, 0.3, Write::kAdd);
        write_scaled(path, all[1], x, 0.3, Write::kReplace);
        add_channel_sums(path, all[2], x);
        all.push_back(at::tensor(dot(path, x, x)));
        return at::cat({all[0].flatten(), all[1].flatten(), all[2], all[3] / x.numel()});
      };
      EXPECT_TRUE(close(results(trial.path()), results(kFloat64), kFloatTolerance));
    }
  });
}

TEST(Pointwise, PooledNormEqualsItsTwinWithTies) {
  for_each_trial([](const Trial& trial) {
    for (const auto& [count, pooling] : {std::pair{1, Pooling::kMax}, {3, Pooling::kMax}, {3, Pooling::kMean}}) {
      for (const int64_t width : {16, 21, 70}) {
        const Tensor stream = at::randn({2, 5, count * width}).mul(2).round();
        const Tensor gain = at::randn({width});
        const Tensor dy = trial.random({2, 5, width});
        const auto run = [&](const Path& path) {
          const Pool pool{stream.to(path.full()).chunk(count, -1), pooling};
          const Tensor own_gain = gain.to(path.full());
          const Tensor dstream = at::ones_like(stream, path.full());
          const NormGradients sums{dstream.chunk(count, -1), at::ones_like(own_gain), at::ones_like(own_gain)};
          pooled_norm_backward(path, pool, own_gain, dy, sums);
          return std::array{pooled_norm(path, pool, own_gain, own_gain * 2), dstream, sums.gain, sums.bias};
        };
        const auto found = run(trial.path());
        const auto expected = run(kFloat64);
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
    for (const int64_t width : kWidths) {
      const Tensor update = trial.random({3, 5, width}).to(at::kFloat);
      const Tensor stream = update_stream(kPlain, at::zeros_like(update), at::randn_like(update), {.on_grid = true});
      const Dropout dropout{0.3, RandomKey(width), 11};
      for (const bool on_grid : {false, true}) {
        const StreamUpdate how{dropout, on_grid, -1};
        EXPECT_TRUE(update_stream(kTuned, stream, update, how).equal(update_stream(kPlain, stream, update, how)));
      }
      const auto dropped = [&](const Path& path) {
        return apply_dropout(path, update, dropout, trial.path().compute());
      };
      EXPECT_TRUE(dropped(kTuned).equal(dropped(kPlain)));
      EXPECT_EQ(grid_checksum(kTuned, stream), grid_checksum(kPlain, stream));
      EXPECT_NE(grid_checksum(kTuned, stream), grid_checksum(kTuned, stream.flip(0)));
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
      const Tensor logits = at::randn({9, size}) * 20 - 100;
      const Tensor targets = at::randint(size, {9}, at::kLong).index_fill_(0, at::tensor(int64_t{4}), 0);
      const CrossEntropy how{.smoothing = 0.1, .ignored_target = 0, .gradient_scale = 0.25};
      const Tensor gradient = trial.random({9, size});
      const Tensor twin_gradient = at::empty({9, size}, at::kDouble);
      const LossSums expected = cross_entropy(kFloat64, logits.to(at::kDouble), targets, how, twin_gradient);
      const LossSums found = cross_entropy(trial.path(), logits, targets, how, gradient);
      EXPECT_NEAR(found.smoothed, expected.smoothed, kFloatTolerance * expected.smoothed);
      EXPECT_NEAR(found.unsmoothed, expected.unsmoothed, kFloatTolerance * expected.unsmoothed);
      EXPECT_TRUE(close(gradient, twin_gradient, trial.tolerance()));
    }
  });
}

TEST(Pointwise, AdamEqualsLibTorchs) {
  for_each_instruction_set([] {
    for (const Path& path : {kTuned, kPlain}) {
      at::manual_seed(1);
      const AdamTensors ours{at::randn({77}), at::zeros({77}), at::zeros({77}), at::zeros({77})};
      const AdamTensors theirs{ours.values.clone(), at::zeros({77}), at::zeros({77}), at::zeros({77})};
      for (int64_t number = 1; number <= 5; ++number) {
        theirs.gradients.copy_(ours.gradients.add_(at::randn({77})) * 0.5);
        const int64_t version = ours.values._version();
        adam_update(path, ours, {.number = number, .rate = 0.1, .weight_decay = 0.01, .gradient_scale = 0.5});
        EXPECT_GT(ours.values._version(), version);
        at::_fused_adam_({theirs.values}, {theirs.gradients}, {theirs.mean}, {theirs.variance}, {},
                         {at::scalar_tensor(number)}, 0.1, 0.9, 0.98, 0.01, 1e-8, /*amsgrad=*/false,
                         /*maximize=*/false);
      }
      EXPECT_TRUE(close(ours.values, theirs.values, kFloatTolerance));
      EXPECT_FALSE(ours.gradients.any().item<bool>());
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels
