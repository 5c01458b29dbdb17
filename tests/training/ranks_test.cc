#include "training/ranks.h"

#include "tests/models.h"
#include "training/distillation.h"
#include "training/loss.h"

namespace revdarts {
namespace {

// A slice of one sentence has the same shape on any number of ranks, so the grid rounds it alike.
TrainingSettings one_sentence_at_a_time() {
  return parse_text<TrainingSettings>("dropout: 0.3 backprop: RECONSTRUCT slice_tokens: 1", "test");
}

// With a shuffled order, skipped nodes and weights that the repeats of the encoder's block share.
std::pair<ModelDescription, Plan> unusual_model() {
  ModelDescription description = with_exits(describe_genotype(kMixedGenotype, {4, 4}));
  auto& nodes = *description.mutable_spec()->mutable_encoder()->mutable_node();
  for (int i = 0; i < nodes.size(); ++i) nodes[i].set_name(std::to_string(i % 4));
  Plan plan;
  for (const int node : {4, 5, 6, 7, 0, 1, 2, 3}) plan.encoder.steps.push_back({node, node == 5 ? 0.0 : 1.0});
  return {description, plan};
}

// Of the weights, alpha, a distillation's projections, and the loss.
std::vector<Tensor> all_gradients() {
  std::vector<Tensor> results;
  const auto supernet = make_model(supernet_spec(tiny_config()), kTuned);
  for (const int sentences : {7, 2, 1}) {
    const Batch batch = whole_batch(random_pairs(sentences, 9));
    const auto [weights, alpha] = gradients_from(*supernet, [&] {
      results.push_back(at::tensor(accumulate_gradients(*supernet, batch, one_sentence_at_a_time(), {}).smoothed));
    });
    results.insert(results.end(), {weights, alpha, at::tensor(evaluation_loss(*supernet, batch))});
  }

  const auto [description, plan] = unusual_model();
  const StoredModel student = make_stored(description, kTuned);
  Distillation distillation(make_stored(describe_genotype(kMixedGenotype, {2, 2}), kTuned), *student.model, description,
                            parse_text<DistillationSettings>("hidden: 1 attention: 1", "test"), {});
  distillation.projections().set_trainable(true);
  const Passes passes{&distillation, plan,
                      exit_passes(parse_text<ExitSettings>("training: MIXED", "test"), 4, /*halting=*/true, {})};
  results.push_back(gradients_from(*student.model, [&] {
                      accumulate_gradients(*student.model, whole_batch(random_pairs(5, 9)), one_sentence_at_a_time(),
                                           {}, passes);
                    }).weights);
  results.push_back(distillation.projections().gradients());
  return results;
}

// CTest runs it under mpiexec.
TEST(Ranks, GiveTheGradientOfTheirJointBatchWithTheSameBitsOnEach) {
  const std::vector<Tensor> alone = all_gradients();
  ranks::join();
  if (ranks::count() == 1) GTEST_SKIP() << "it needs mpiexec";
  const std::vector<Tensor> together = all_gradients();
  for (size_t i = 0; i < alone.size(); ++i) {
    EXPECT_GT(alone[i].abs().max().item<double>(), 0) << i;
    EXPECT_TRUE(close(together[i], alone[i], kFloatTolerance)) << i;
    const std::string_view bytes(static_cast<const char*>(together[i].const_data_ptr()), together[i].nbytes());
    EXPECT_EQ(std::ranges::count(ranks::gather(bytes), bytes), ranks::count()) << i;
  }
  ranks::leave();
}

TEST(FinalGradients, AreSignalledOnceWhileTheBackwardPassGoesOn) {
  const auto [description, plan] = unusual_model();
  for (const kernels::Path& path : {kTuned, kPlain}) {
    const auto model = make_model(description.spec(), path);
    std::vector<std::pair<Extent, Tensor>> signalled;
    Pass pass{.backprop = reversible::Backprop::kReconstruct, .on_grid = true, .plan = plan};
    pass.on_final = [&](Extent part) { signalled.emplace_back(part, model->weights().gradients().flatten().clone()); };
    const Tensor final =
        gradients_from(*model, [&] { batch_loss(*model, whole_batch(random_pairs(3, 6)), pass, 0); }).weights.flatten();
    ASSERT_EQ(signalled.size(), 4 + 12);
    for (const auto& [part, then] : signalled) {
      EXPECT_TRUE(then.slice(0, part.begin, part.end).equal(final.slice(0, part.begin, part.end)));
      EXPECT_FALSE(then.equal(final));
    }
  }
}

}  // namespace
}  // namespace revdarts
