#include "support/machine.h"
#include "tests/files.h"
#include "tests/models.h"
#include "training/learner.h"
#include "training/loss.h"
#include "training/memory.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

TrainingSettings settings_of(const std::string& text) { return parse_text<TrainingSettings>(text, "test"); }

TEST(Training, TheRateRisesAndThenDecays) {
  const TrainingSettings linear = settings_of("steps: 99 rate: 1 warmup: 0.2");
  EXPECT_DOUBLE_EQ(learning_rate(linear, 0), 0.05);
  EXPECT_DOUBLE_EQ(learning_rate(linear, 19), 1);
  EXPECT_DOUBLE_EQ(learning_rate(linear, 59), 0.5);
  EXPECT_DOUBLE_EQ(learning_rate(linear, 98), 1.0 / 80);
  EXPECT_DOUBLE_EQ(learning_rate(settings_of("steps: 99 rate: 1 warmup: 10 decay: INVERSE_SQRT"), 39), 0.5);
  EXPECT_DOUBLE_EQ(learning_rate(settings_of("steps: 1 rate: 1"), 0), 1);
}

TEST(Training, TheChunkedLossEqualsLibTorchsOnWholeLogits) {
  const auto model = make_model(supernet_spec(tiny_config()), kTuned);
  const Batch batch = whole_batch(random_pairs(40, 17));
  const Tensor logits = logits_of(*model, batch).flatten(0, 1).to(at::kDouble);
  const auto expected =
      at::cross_entropy_loss(logits, batch.target_output.flatten(), {}, at::Reduction::Sum, kPadding, 0.1)
          .item<double>();
  EXPECT_NEAR(batch_loss(*model, batch, {}, 0.1).smoothed, expected, kFloatTolerance * expected);
}

TEST(Training, WhatIsNotFiniteChangesNoWeight) {
  const Batch batch = whole_batch(random_pairs(3, 6));
  for (const char* space : {"", "space { backbone: RESIDUAL }"}) {
    for (const bool in_gradient : {false, true}) {
      const auto model = make_model(supernet_spec(tiny_config(space)), kTuned);
      ParameterSet& weights = model->weights();
      weights.set_trainable(true);
      // These weights are finite, but their logits are not.
      in_gradient ? weights.gradients()[0][0].fill_(NAN) : weights.all().front().value.fill_(3e38);
      const Tensor before = weights.values().clone();
      Learner learner(*model, {});
      EXPECT_THROW(learner.update(batch, 0.1, {}), reversible::Divergence);
      EXPECT_TRUE(weights.values().equal(before));
      EXPECT_EQ(learner.optimizer().steps(), 0);
    }
  }
}

// In float64, where a change of shape cannot move a value to another point of the grid.
TEST(Training, SlicesGiveTheWholeBatchsGradientWithItsDropout) {
  const auto model = make_model(supernet_spec(tiny_config()), kFloat64);
  const Batch batch = whole_batch(random_pairs(7, 9));
  const auto in_slices = [&](int tokens) {
    const TrainingSettings settings =
        settings_of(fmt::format("dropout: 0.3 backprop: RECONSTRUCT slice_tokens: {}", tokens));
    return gradients_from(*model, [&] { accumulate_gradients(*model, batch, settings, {}); });
  };
  const Gradients whole = in_slices(1000);
  for (const int tokens : {1, 30}) {
    const Gradients sliced = in_slices(tokens);
    EXPECT_TRUE(close(sliced.weights, whole.weights, kDoubleTolerance));
    EXPECT_TRUE(close(sliced.alpha, whole.alpha, kDoubleTolerance));
  }
}

TEST(Training, ClippingScalesTheGradientAndANonFiniteOneChangesNothing) {
  ParameterSet set;
  const Parameter& parameter = set.declare("x", {2}, {});
  set.allocate(at::kFloat);
  set.set_trainable(true);
  const auto after = [&](double clip_norm, const std::vector<float>& second) {
    set.values().zero_();
    Adam adam(kTuned, set, {.clip_norm = clip_norm});
    for (const Tensor& gradient : {at::tensor({0.3F, 0.4F}), at::tensor(second)}) {
      parameter.gradient().copy_(gradient);
      adam.step(0.1);
    }
    return parameter.value.clone();
  };
  EXPECT_TRUE(close(after(1, {-30, 40}), after(0, {-0.6, 0.8}), kFloatTolerance));
  EXPECT_THROW(after(1, {1, std::numeric_limits<float>::infinity()}), reversible::Divergence);
  EXPECT_TRUE(close(parameter.value, at::tensor({-0.1, -0.1}), kFloatTolerance));
}

TEST(Training, ARunThatCannotFitIsToldWhatToChange) {
  const MemoryEstimate estimate{.parameters = 100 * kMebibyte, .activations = 50 * kMebibyte};
  const auto within = [&](int64_t mebibytes) { check_fits(estimate, mebibytes * kMebibyte, {}, "retrain.training"); };
  EXPECT_NO_THROW(within(150));
  EXPECT_THAT([&] { within(120); }, fails_with("150 MiB", "retrain.training.slice_tokens", "backprop=reconstruct"));
  EXPECT_THAT([&] { within(90); }, fails_with("--width"));
}

}  // namespace
}  // namespace revdarts
