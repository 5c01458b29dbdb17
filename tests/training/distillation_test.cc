#include "training/distillation.h"

#include <cmath>

#include "tests/files.h"
#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

using reversible::Backprop;

constexpr const char* kTransformer = R"(
  backbone: RESIDUAL
  encoder { layer { node { op: "self_attention" } node { op: "ffn" } } }
  decoder { layer { node { op: "self_attention" } node { op: "cross_attention" } node { op: "ffn" } } })";
constexpr const char* kAllTerms = "logits: 0.4 temperature: 2 hidden: 1.5 attention: 0.7";

Distillation teach(const StoredModel& student, StoredModel teacher, const std::string& settings) {
  return {std::move(teacher),
          *student.model,
          student.card.description,
          parse_text<DistillationSettings>(settings, "test"),
          {}};
}

StoredModel other_teacher(const kernels::Path& path) {
  return make_stored(describe_genotype(kTransformer, {3, 1}, "model { width: 12 heads: 3 embedding: 6 }"), path);
}

Tensor row(std::initializer_list<double> values) { return at::tensor(values, at::kDouble).view({1, 1, -1}); }

TEST(Distilling, TheTermsHaveTheValuesWorkedOutByHand) {
  const Tensor real = at::tensor({1, 0}).to(at::kBool).view({1, 2});
  const auto padded = [](const Tensor& first) { return at::cat({first, at::rand_like(first)}, 1); };
  // Normed, the student is (-1, 1) and the teacher (1, -1). Projected, the student is (1, 2): the gap is (0, 3).
  const Tensor projection = at::tensor({0.0, 1.0, -2.0, 0.0}, at::kDouble).view({2, 2});
  EXPECT_NEAR(hidden_state_loss(padded(row({100, 300})), projection, padded(row({50, -150})), real).item<double>(), 4.5,
              1e-7);
  // 1/2 log(2) + 1/2 log(2/3), and nothing from the key that neither sees.
  EXPECT_NEAR(attention_map_loss(padded(row({0.25, 0.75, 0})), padded(row({0.5, 0.5, 0})), real).item<double>(),
              0.5 * std::log(4.0 / 3), 1e-8);
}

TEST(Distilling, TheLogitTermBlendsWithTheTargetsOverAllChunks) {
  const StoredModel student = make_stored(describe_genotype(kMixedGenotype, {2, 2}), kFloat64);
  const Batch batch = whole_batch(random_pairs(20, 17));
  const Tensor own = logits_of(*student.model, batch).flatten(0, 1);
  const Tensor theirs = logits_of(*other_teacher(kFloat64).model, batch).flatten(0, 1);
  const Tensor targets = batch.target_output.flatten();
  const Tensor soft = (at::kl_div((own / 3).log_softmax(1), (theirs / 3).softmax(1), at::Reduction::None).sum(1) *
                       (targets != kPadding))
                          .sum();
  const Tensor hard = at::cross_entropy_loss(own, targets, {}, at::Reduction::Sum, kPadding, 0.1);
  const Distillation distillation = teach(student, other_teacher(kFloat64), "logits: 0.25 temperature: 3");
  EXPECT_NEAR(batch_loss(*student.model, batch, {}, 0.1, {&distillation}).smoothed,
              (0.75 * hard + 0.25 * 9 * soft).item<double>(), 1e-9);
}

TEST(Distilling, AStudentThatIsItsTeacherHasNothingToLearn) {
  const ModelDescription description = describe_genotype(kMixedGenotype, {4, 3});
  const StoredModel student = make_stored(description, kFloat64);
  const Distillation distillation =
      teach(student, make_stored(description, kFloat64), "logits: 1 hidden: 1 attention: 1");
  EXPECT_NEAR(batch_loss(*student.model, whole_batch(random_pairs(3, 6)), {}, 0.1, {&distillation}).smoothed, 0, 1e-10);
}

TEST(Distilling, EachTermsGradientMatchesFiniteDifferences) {
  const StoredModel student = make_stored(describe_genotype(kMixedGenotype, {2, 2}), kFloat64);
  const Batch batch = whole_batch(random_pairs(3, 6));
  const double without = batch_loss(*student.model, batch, {}, 0.1).smoothed;
  for (const char* terms : {"logits: 0.4 temperature: 2", "logits: 0 hidden: 1.5", "logits: 0 attention: 0.7"}) {
    Distillation distillation = teach(student, other_teacher(kFloat64), terms);
    ParameterSet& projections = distillation.projections();
    projections.set_trainable(true);
    const auto loss = [&](Backprop backprop) {
      return batch_loss(*student.model, batch, {backprop}, 0.1, {&distillation}).smoothed;
    };
    const auto per_token = [&] { return loss(Backprop::kNone) / static_cast<double>(batch.target_tokens); };
    EXPECT_GT(std::abs(loss(Backprop::kNone) - without), 0.01) << terms;
    const Gradients found = gradients_from(*student.model, [&] { loss(Backprop::kReconstruct); });
    EXPECT_TRUE(matches_finite_differences(found.weights, student.model->weights().values(), per_token)) << terms;
    if (projections.count() == 0) continue;
    EXPECT_TRUE(matches_finite_differences(projections.gradients(), projections.values(), per_token));
  }
}

TEST(Distilling, ASupernetsGradientsAreTheSameBitsWhenReconstructed) {
  ModelDescription supernet;
  *supernet.mutable_architecture() = expand_space(tiny_config().space());
  *supernet.mutable_spec() = supernet_spec(tiny_config());
  const Batch batch = whole_batch(random_pairs(3, 6));
  for (const kernels::Path& path : {kTuned, bfloat16_path()}) {
    const StoredModel student = make_stored(supernet, path);
    const Distillation distillation = teach(student, other_teacher(path), kAllTerms);
    const auto gradients = [&](Backprop backprop, const Distillation* from) {
      return gradients_from(*student.model,
                            [&] { batch_loss(*student.model, batch, {backprop, true, {0.3}}, 0.1, {from}); });
    };
    const Gradients stored = gradients(Backprop::kStore, &distillation);
    const Gradients rebuilt = gradients(Backprop::kReconstruct, &distillation);
    EXPECT_TRUE(rebuilt.weights.equal(stored.weights));
    EXPECT_TRUE(rebuilt.alpha.equal(stored.alpha));
    EXPECT_FALSE(gradients(Backprop::kStore, nullptr).alpha.equal(stored.alpha));
  }
}

TEST(Distilling, AttentionMapsNeedAttentionOnBothSides) {
  const auto language_model = [](const std::string& op) {
    return make_stored(
        describe_genotype(fmt::format(R"(decoder {{ layer {{ node {{ op: "{}" }} node {{ op: "ffn" }} }} }})", op),
                          {0, 2}),
        kPlain);
  };
  EXPECT_THAT([&] { teach(language_model("lstm"), language_model("self_attention"), "attention: 1"); },
              fails_with("distillation.attention"));
}

}  // namespace
}  // namespace revdarts
