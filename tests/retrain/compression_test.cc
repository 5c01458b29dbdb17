#include <set>

#include "retrain/compression/latent_weights.h"
#include "retrain/compression/pruning.h"
#include "retrain/compression/size_budget.h"
#include "retrain/compression/surgery.h"
#include "tests/files.h"
#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

class Compression : public WithFolder {
 protected:
  Tensor logits(const Draft& of, const kernels::Path& on = kFloat64) const {
    return logits_of(*of.build(on).model, batch);
  }
  Probe probe() const { return {corpus, corpus.train, 1000, kTuned, {}}; }

  // Zeroes part of a weight, without touching the drafts that share it.
  static void mask(Draft& draft, const std::string& name, int64_t first_column = 0, int64_t end = INT64_MAX) {
    Tensor& value = draft.weights().at(name).value;
    value = value.clone();
    value.slice(-1, first_column, end).zero_();
  }

  Draft whole{make_stored(describe_genotype(kMixedGenotype, {4, 4}, "model { inner_ratio: 1.5 }"), kPlain)};
  Corpus corpus{whole.vocabulary(), {}, random_pairs(40, 9)};
  Batch batch = whole_batch(random_pairs(4, 12));
};

TEST_F(Compression, ACompactedModelsLogitsEqualTheMaskedOnes) {
  Draft compact = whole;
  Draft masked = whole;
  for (const NodeGroup& group : whole.node_groups()) {
    const ModelSpec::Node& node = stack_of(whole.spec(), group.decoder).node(group.nodes[0]);
    const std::string own = group.prefix + node.op(0);
    if (node.op(0) == "lstm") {
      remove_nodes(compact, group);
      for (const char* name : {".output.weight", ".output.bias"}) mask(masked, own + name);
    } else if (node.op(0).starts_with("ffn")) {
      keep_units(compact, group, {0, 1, 2, 9, 10});
      mask(masked, own + ".output.weight", 3, 9);
      mask(masked, own + ".output.weight", 11);
    } else {
      keep_units(compact, group, {1});
      mask(masked, own + ".output.weight", 0, node.inner_width() / 2);
      if (node.op(0) == "dynconv3") mask(masked, own + ".taps.weight", 0, node.inner_width() / 2);
    }
  }
  EXPECT_TRUE(close(logits(compact), logits(masked), kDoubleTolerance));
  EXPECT_TRUE(close(logits(compact, kTuned), logits(masked), kFloatTolerance));
  EXPECT_FALSE(close(logits(compact), logits(whole), 0.01));
  EXPECT_LT(count_parameters(compact.spec()), count_parameters(whole.spec()) / 2);
}

TEST_F(Compression, WhatMattersLeastIsPrunedFirstWhereverItIs) {
  mask(whole, "decoder.7.ffn.output.weight", 4, 24);
  mask(whole, "encoder.4.self_attention.output.weight", 9);
  for (const auto& [kind, share] : {std::pair{Units::kChannels, 20.0 / 256}, {Units::kHeads, 1.0 / 28}}) {
    Draft pruned = whole;
    prune_units(pruned, kind, share, probe());
    EXPECT_LT(count_parameters(pruned.spec()), count_parameters(whole.spec()));
    EXPECT_TRUE(close(logits(pruned), logits(whole), kDoubleTolerance));
  }
}

TEST_F(Compression, PruningEverythingLeavesAUnitInEachNodeAndOneCrossAttention) {
  prune_units(whole, Units::kHeads, 1, probe());
  EXPECT_EQ(whole.spec().encoder().node(0).heads(), 1);
  keep_layers(whole, /*decoder=*/false, 1, {});
  keep_layers(whole, /*decoder=*/true, 2, {});
  const auto before = probe().loss(whole);
  Draft one_less = whole;
  prune_nodes(one_less, 1.0 / 8, probe());
  for (const NodeGroup& group : whole.node_groups()) {
    Draft other = whole;
    remove_nodes(other, group);
    EXPECT_LE(probe().loss(one_less), probe().loss(other));
  }
  EXPECT_NE(probe().loss(one_less), before);
  prune_nodes(whole, 1, probe());
  ASSERT_EQ(whole.node_groups().size(), 1);
  EXPECT_EQ(whole.spec().decoder().node(whole.node_groups()[0].nodes[0]).op(0), "cross_attention");
}

TEST_F(Compression, AStudentTakesOneBlockOfEachGroup) {
  const Draft deep(make_stored(describe_genotype(kMixedGenotype, {8, 2}), kPlain));
  std::set<std::string> students;
  for (int seed = 0; seed < 30; ++seed) {
    Draft student = deep;
    keep_layers(student, /*decoder=*/false, 3, RandomKey(seed));
    std::string names;
    for (const ModelSpec::Node& node : student.spec().encoder().node()) names += node.name() + " ";
    students.insert(names);
  }
  EXPECT_EQ(students, (std::set<std::string>{"0 1 2 3 8 9 ", "0 1 2 3 12 13 ", "4 5 6 7 8 9 ", "4 5 6 7 12 13 "}));
  EXPECT_THAT([&] { keep_layers(whole, true, 5, {}); }, fails_with("has 4 layers"));
}

TEST_F(Compression, SharedAndFactorisedWeightsGetTheirWholeGradient) {
  const int64_t one_block =
      count_parameters(describe_genotype(kMixedGenotype, {2, 2}, "model { inner_ratio: 1.5 }").spec());
  share_blocks(whole);
  EXPECT_EQ(count_parameters(whole.spec()), one_block);
  lower_rank(whole, 4, corpus);
  const auto gradient = [&](Model& model) {
    return gradients_from(model, [&] { batch_loss(model, batch, {reversible::Backprop::kStore}, 0); }).weights;
  };
  const auto model = whole.build(kFloat64).model;
  const auto loss = [&] {
    return batch_loss(*model, batch, {}, 0).smoothed / static_cast<double>(batch.target_tokens);
  };
  EXPECT_TRUE(matches_finite_differences(gradient(*model), model->weights().values(), loss));
  EXPECT_TRUE(close(gradient(*whole.build(kTuned).model), gradient(*model), kFloatTolerance));
}

TEST_F(Compression, ATableLosesNothingDownToItsTrueRank) {
  whole.weights().at(kTableName).value = at::randn({kVocabulary, 3}).mm(at::randn({3, 10})) / 5;
  Draft lower = whole;
  for (const int rank : {6, 3}) {
    lower_rank(lower, rank, corpus);
    EXPECT_TRUE(close(logits(lower), logits(whole), kFloatTolerance));
  }
  lower_rank(lower, 2, corpus);
  EXPECT_FALSE(close(logits(lower), logits(whole), 0.01));
}

TEST_F(Compression, LocalAttentionDiffersOnlyBeyondItsReach) {
  for (const int reach : {13, 2}) {
    Draft local = whole;
    EXPECT_EQ(localize_attention(local, 2, reach), 2);
    EXPECT_EQ(static_cast<bool>(close(logits(local, kTuned), logits(whole), kFloatTolerance)), reach == 13);
  }
}

TEST_F(Compression, EveryStorageComesBackFromAFileOfTheForeseenSize) {
  whole = Draft(make_stored(describe_genotype(kMixedGenotype, {2, 2}, "model { width: 264 }"), kPlain));
  const auto dense = static_cast<double>(file_bytes(whole));
  for (const auto [bits, sparsity, share] :
       {std::tuple{8, 0.0, 0.29}, {4, 0.0, 0.18}, {32, 0.5, 0.56}, {4, 0.75, 0.12}, {8, 1.0, 0.08}}) {
    for (auto& [name, weight] : whole.weights()) weight = {weight.value, bits, sparsity};
    const StoredModel stored = whole.build(kPlain);
    apply_storage(stored.model->weights());
    save_model(path("model.h5"), stored.card, *stored.model);
    const StoredModel loaded = StoredModel::load({path("model.h5"), kModelFormat}, kPlain);
    EXPECT_TRUE(loaded.model->weights().values().equal(stored.model->weights().values()));
    const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path("model.h5")));
    EXPECT_LE(bytes, file_bytes(whole));
    EXPECT_LT(bytes, share * dense) << bits << " bits, sparsity " << sparsity;
  }
}

TEST_F(Compression, IntegerProductsRunWhereThePathAllowsThem) {
  for (auto& [name, weight] : whole.weights()) weight.bits = 8;
  const auto rounded = [&](const kernels::Path& on) {
    const StoredModel stored = whole.build(on);
    apply_storage(stored.model->weights());
    return logits_of(*stored.model, batch);
  };
  const Tensor in_integers = rounded({.tuned = true, .integers = true});
  EXPECT_TRUE(close(rounded(kTuned), rounded(kFloat64), kFloatTolerance));
  EXPECT_FALSE(close(in_integers, rounded(kFloat64), kFloatTolerance));
  EXPECT_LT((in_integers - rounded(kFloat64)).norm().item<double>(), 0.05 * in_integers.norm().item<double>());
}

TEST_F(Compression, WeightsArePrunedUnevenlyToTheShareAsked) {
  for (const char* settings : {"weights: 0.6", "weights: 0.6 by: GRADIENT"}) {
    Draft pruned = whole;
    prune_weights(pruned, parse_text<PruningSettings>(settings, "test"), probe(), /*at_once=*/true);
    double zeros = 0;
    double all = 0;
    std::set<double> shares;
    for (const std::string& name : pruned.matrices()) {
      zeros += (pruned.weights().at(name).value == 0).sum().item<double>();
      all += static_cast<double>(pruned.weights().at(name).value.numel());
      shares.insert(pruned.weights().at(name).sparsity);
    }
    EXPECT_NEAR(zeros, 0.6 * all, 1);
    EXPECT_GT(*shares.rbegin() - *shares.begin(), 0.2);
  }
}

TEST_F(Compression, AMatrixThatTheLossDoesNotDependOnIsPrunedFirst) {
  mask(whole, "decoder.7.ffn.output.weight");
  prune_weights(whole, parse_text<PruningSettings>("weights: 0.5", "test"), probe(), /*at_once=*/true);
  EXPECT_EQ(whole.weights().at("decoder.7.ffn.input.weight").sparsity, 1);
  EXPECT_LT(whole.weights().at(kTableName).sparsity, 0.5);
}

TEST(LatentWeights, ZerosRiseOnTheCubicScheduleAndStay) {
  for (const auto by : {PruningSettings::MAGNITUDE, PruningSettings::GRADIENT}) {
    ParameterSet weights;
    const Parameter& matrix = weights.declare("matrix", {10, 100}, {});
    weights.set_storage("matrix", 32, 0.8);
    weights.allocate({});
    matrix.value.copy_(at::arange(1, 1001).view({10, 100}));
    const Tensor variance = weights.values().pow(-3);  // so that the largest weights matter least
    LatentWeights latent(weights, 8, by);
    int64_t step = 0;
    for (const int64_t expected : {463, 700, 788, 800, 800}) {
      EXPECT_EQ(latent.are_pruned(), step >= 4);
      latent.values().add_(0.01);
      latent.settle(++step, variance);
      const Tensor zeros = matrix.value.flatten() == 0;
      EXPECT_EQ(zeros.sum().item<int64_t>(), expected);
      EXPECT_TRUE(zeros.narrow(0, by == PruningSettings::MAGNITUDE ? 0 : 1000 - expected, expected).all().item<bool>());
    }
  }
}

TEST(LatentWeights, UpdatesSmallerThanALevelAddUp) {
  ParameterSet weights;
  const Parameter& matrix = weights.declare("matrix", {1, 2}, {});
  weights.set_storage("matrix", 4, 0);
  weights.allocate({});
  matrix.value[0][0] = 7;
  LatentWeights latent(weights, 8, PruningSettings::MAGNITUDE);
  for (const float expected : {0, 0, 1}) {
    latent.values()[0][1] += 0.2;
    latent.settle(1, {});
    EXPECT_EQ(matrix.value[0][1].item<float>(), expected);
  }
}

}  // namespace
}  // namespace revdarts
