#include "kernels/quantization.h"
#include "kernels/soft_targets.h"
#include "tests/kernels/twins.h"

namespace revdarts::kernels {
namespace {

TEST(Quantization, RoundsToTheNearestLevelAndThenChangesNothing) {
  at::manual_seed(1);
  const Tensor matrix = at::randn({300, 45}) * at::randn({300, 1}).mul(4).exp();
  matrix[7].zero_();
  for (const int bits : {8, 4}) {
    const Quantized once = Quantized::of(matrix, bits);
    const Tensor rounded = once.matrix(matrix.sizes());
    const Tensor steps = Quantized{at::ones_like(once.integers), once.scales}.matrix(matrix.sizes());
    EXPECT_TRUE(((rounded - matrix).abs() <= steps * 0.5001).all().item<bool>());
    EXPECT_EQ(once.integers.abs().max().item<int>(), (1 << (bits - 1)) - 1);
    EXPECT_TRUE(round_to_bits(rounded, bits).equal(rounded));
  }
}

TEST(Quantization, TheIntegerProductEqualsItsTwin) {
  for_each_trial([](const Trial& trial) {
    if (!trial.device.is_cpu()) return;
    for (const auto [rows, in, out] : {std::array{1, 1, 1}, {3, 7, 5}, {37, 64, 33}, {70, 203, 96}}) {
      const Tensor x = trial.random({2, rows, in});
      const Tensor matrix = trial.floats({out, in});
      const Tensor bias = trial.floats({out});
      const Tensor y = trial.random({2, rows, out});
      tuned::multiply_as_integers(x, IntegerMatrix::of(matrix), bias, y);
      EXPECT_TRUE(close(y, plain::multiply_as_integers(x.to(at::kDouble), matrix) + bias, trial.tolerance()));
      EXPECT_TRUE(close(y, at::linear(x.to(at::kFloat), matrix, bias), 0.03));
    }
  });
}

TEST(Quantization, TheLargestSumsDoNotSaturate) {
  for_each_instruction_set([] {
    const Tensor x = at::ones({1, 512});
    x[0][0] = 0;
    const Tensor y = at::empty({1, 2});
    tuned::multiply_as_integers(x, IntegerMatrix::of(at::tensor({127.0F, -127.0F}).unsqueeze(1).repeat({1, 512})), {},
                                y);
    EXPECT_TRUE(close(y, at::tensor({127.0 * 511, -127.0 * 511}).unsqueeze(0), kFloatTolerance));
  });
}

TEST(SoftTargets, EqualLibTorchsDivergenceAndItsGradient) {
  for_each_trial([](const Trial& trial) {
    const SoftTargets how{.temperature = 2.5, .ignored_target = 0, .gradient_scale = 0.3};
    const Tensor logits = trial.floats({20, 53}) * 4;
    const Tensor teacher = trial.floats({20, 53}) * 4;
    const Tensor targets = trial.integers(0, 4, 20);
    const Tensor student = leaf(logits);
    const Tensor each =
        at::kl_div((student / 2.5).log_softmax(1), (teacher.to(at::kDouble) / 2.5).softmax(1), at::Reduction::None);
    const Tensor expected = (each.sum(1) * (targets != 0)).sum() * 6.25;
    (expected * 0.3).backward();
    for (const Path& path : {trial.path(), trial.twin(at::kFloat)}) {
      const Tensor gradient = teacher.clone();
      EXPECT_TRUE(
          close(at::scalar_tensor(soft_target_loss(path, logits, gradient, targets, how)), expected, kFloatTolerance));
      EXPECT_TRUE(close(gradient, student.grad(), kFloatTolerance));
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels
