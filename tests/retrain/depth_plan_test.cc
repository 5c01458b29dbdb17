#include "retrain/depth_plan.h"

#include <set>

#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

using reversible::Backprop;

DepthSettings depth(const std::string& text) { return parse_text<DepthSettings>(text, "test"); }

TEST(DepthPlan, WholeBlocksAreShuffledInsideTheirGroups) {
  // Four blocks of four nodes and half of a fifth; three blocks of six.
  const ModelDescription description = describe_genotype(kMixedGenotype, {9, 6});
  std::set<std::vector<int64_t>> encoders;
  std::set<std::vector<int64_t>> decoders;
  const auto blocks = [](const StackPlan& plan, int64_t size) {
    std::vector<int64_t> order;
    for (int64_t i = 0; i < std::ssize(plan.steps); ++i) {
      if (i % size == 0) order.push_back(plan.steps[i].node / size);
      EXPECT_EQ(plan.steps[i].node, (order.back() * size) + (i % size));
    }
    return order;
  };
  for (int step = 0; step < 100; ++step) {
    const Plan plan = plan_depth(description, depth("groups: 2 decoder_groups: 1"), false, RandomKey(step));
    encoders.insert(blocks(plan.encoder, 4));
    decoders.insert(blocks(plan.decoder, 6));
  }
  EXPECT_EQ(encoders,
            (std::set<std::vector<int64_t>>{{0, 1, 2, 3, 4}, {1, 0, 2, 3, 4}, {0, 1, 3, 2, 4}, {1, 0, 3, 2, 4}}));
  EXPECT_EQ(decoders.size(), 6);
}

TEST(DepthPlan, SkippingRisesWithDepthAndInferenceTakesItsMean) {
  constexpr int kSteps = 4000;
  ModelDescription description = describe_genotype(kMixedGenotype, {2, 2});
  const DepthSettings settings = depth("skip: 0.4");
  scale_for_skipping(*description.mutable_spec(), settings);
  std::array<double, 4> runs{};
  for (int step = 0; step < kSteps; ++step) {
    for (const auto [node, scale] : plan_depth(description, settings, true, RandomKey(step)).encoder.steps) {
      if (scale == 0) continue;
      runs.at(node) += 1.0 / kSteps;
      ASSERT_DOUBLE_EQ(scale * description.spec().encoder().node(node).scale(), 1);
    }
    for (const auto& early : plan_depth(description, settings, false, RandomKey(step)).encoder.steps)
      ASSERT_EQ(early.scale, 1);
  }
  for (int node = 0; node < 4; ++node) {
    EXPECT_DOUBLE_EQ(description.spec().encoder().node(node).scale(), 0.9 - (0.1 * node));
    EXPECT_NEAR(runs.at(node), 0.9 - (0.1 * node), 0.03);  // four standard deviations
  }
}

TEST(DepthPlan, LayerDropoutLeavesOutWholeLayers) {
  const ModelDescription description = describe_genotype(kMixedGenotype, {2, 1000});
  const auto steps = plan_depth(description, depth("layer_dropout: 0.25"), true, {}).decoder.steps;
  for (size_t i = 0; i < steps.size(); ++i) EXPECT_EQ(steps[i].scale, steps[i / 3 * 3].scale);
  EXPECT_NEAR(std::ranges::count(steps, 1, &StackPlan::Step::scale), 0.75 * 3000, 165);
}

TEST(DepthPlan, ANodesScaleEqualsScalingItsOutputProjection) {
  ModelDescription description = describe_genotype(kMixedGenotype, {2, 2});
  const auto expected = make_model(description.spec(), kFloat64);
  for (const Parameter& parameter : expected->weights().all()) {
    if (parameter.name.starts_with("decoder.1.ffn.output")) parameter.value.mul_(0.6);
  }
  description.mutable_spec()->mutable_decoder()->mutable_node(1)->set_scale(0.6);
  const Batch batch = whole_batch(random_pairs(3, 6));
  EXPECT_TRUE(
      close(logits_of(*make_model(description.spec(), kTuned), batch), logits_of(*expected, batch), kFloatTolerance));
}

TEST(DepthPlan, ShuffledAndSkippedStepsHaveExactGradients) {
  ModelDescription description = describe_genotype(kMixedGenotype, {6, 6});
  const DepthSettings settings = depth("groups: 1 skip: 0.5 layer_dropout: 0.2");
  scale_for_skipping(*description.mutable_spec(), settings);
  const Batch batch = whole_batch(random_pairs(3, 6));
  const Plan plan = plan_depth(description, settings, true, RandomKey(3));
  ASSERT_GT(std::ranges::count(plan.decoder.steps, 0, &StackPlan::Step::scale), 0);
  ASSERT_FALSE(std::ranges::is_sorted(plan.decoder.steps, {}, &StackPlan::Step::node));
  for (const kernels::Path& path : {kTuned, bfloat16_path(), kFloat64}) {
    const auto model = make_model(description.spec(), path);
    const auto loss = [&](Backprop backprop) {
      return batch_loss(*model, batch, {backprop, path.type != at::kDouble, {0.3}, plan}, 0.1).smoothed /
             static_cast<double>(batch.target_tokens);
    };
    const auto gradient = [&](Backprop backprop) { return gradients_from(*model, [&] { loss(backprop); }).weights; };
    const Tensor rebuilt = gradient(Backprop::kReconstruct);
    if (path.type == at::kDouble) {
      EXPECT_TRUE(
          matches_finite_differences(rebuilt, model->weights().values(), [&] { return loss(Backprop::kNone); }));
    } else {
      EXPECT_TRUE(rebuilt.equal(gradient(Backprop::kStore)));
      EXPECT_TRUE(rebuilt.equal(gradient(Backprop::kCheckpoint)));
    }
  }
}

}  // namespace
}  // namespace revdarts
