#include "search/search.h"

#include <set>

#include "search/bilevel.h"
#include "search/selection.h"
#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

TEST(Search, TheWeightsAndAlphaLearnFromDisjointPairs) {
  const Corpus corpus{.vocabulary = {DataSettings::WORDS, DataSettings::WORDS, "", {}}, .train = random_pairs(90, 9)};
  SearchBatches split = split_for_search(corpus, tiny_config("search { training { batch_tokens: 40 } }").search(), {});
  std::set<int64_t> seen;
  const auto add = [&](BatchSequence& batches) {
    for (int64_t step = 0; step < 3 * batches.batches_per_epoch(); ++step)
      seen.insert(batches.at(step).begin(), batches.at(step).end());
    return seen.size();
  };
  EXPECT_EQ(add(split.alpha), 40);
  seen.clear();
  EXPECT_EQ(add(split.weights), 50);
  EXPECT_EQ(add(split.alpha), 90);
}

TEST(Search, EachSetLearnsFromItsOwnBatchAndAlphaWaits) {
  const Config config = tiny_config("search { training { steps: 8 } }");
  const auto after = [&](int64_t step, uint64_t alpha_batch) {
    auto model = make_model(supernet_spec(config), kTuned);
    BilevelOptimizer(*model, config.search(), {})
        .step(step, whole_batch(random_pairs(3, 6)), whole_batch(random_pairs(3, 6, RandomKey(alpha_batch))));
    return model;
  };
  const auto start = make_model(supernet_spec(config), kTuned);
  EXPECT_TRUE(after(1, 1)->alphas().values().equal(start->alphas().values()));
  EXPECT_FALSE(after(1, 1)->weights().values().equal(start->weights().values()));
  EXPECT_FALSE(after(2, 1)->alphas().values().equal(after(2, 2)->alphas().values()));
  EXPECT_TRUE(after(2, 1)->weights().values().equal(after(2, 2)->weights().values()));
}

// The target repeats the source, and only one candidate can see that.
TEST(Search, APlantedOperationWinsFromAnyPlaceInTheList) {
  std::vector<std::string> candidates = {"cross_attention", "ffn", "conv3", "identity", "zero"};
  for (size_t place = 0; place < candidates.size(); ++place) {
    Config config = tiny_config(R"(
        model { width: 32 embedding: 16 }
        space { encoder { layer { node { op: "zero" } node { op: "zero" } } } decoder { layer { node {} node { op: "zero" } } } }
        search { layers: 1 training { steps: 120 rate: 0.01 } })");
    config.mutable_space()->mutable_decoder_ops()->Assign(candidates.begin(), candidates.end());
    config.mutable_search()->set_order(1 + (place % 2));
    Model model(supernet_spec(config), kTuned);
    model.allocate();
    model.initialize(RandomKey(place));
    BilevelOptimizer optimizer(model, config.search(), {});
    const auto batch = [](int64_t seed) {
      Pairs pairs = random_pairs(32, 3, RandomKey(seed));
      pairs.target = pairs.source;
      return whole_batch(pairs);
    };
    for (int64_t step = 0; step < 120; ++step) optimizer.step(step, batch(2 * step), batch((2 * step) + 1));
    const std::string node = "decoder.1.1";
    const Probe probe = [&] { return batch_loss(model, batch(-1), {}, 0).unsmoothed; };
    EXPECT_EQ(candidates[best_of(merits_by_weight(model.mixtures().at(node)))], "cross_attention") << place;
    EXPECT_EQ(candidates[best_of(merits_by_perturbation(model, node, probe))], "cross_attention") << place;
    std::ranges::rotate(candidates, candidates.end() - 1);
  }
}

TEST(Search, TheStateGivesTheLeaderItsMarginAndWhenItTookTheLead) {
  const Config config = tiny_config(R"(space { encoder_ops: ["ffn", "glu", "zero"] } search { families: false })");
  const auto model = make_model(supernet_spec(config), kFloat64);
  SearchState state = first_state(space_of(config), {});
  int64_t step = 0;
  for (const Tensor& weights :
       {at::tensor({0.5, 0.3, 0.2}), at::tensor({0.3, 0.6, 0.1}), at::tensor({0.1, 0.7, 0.2})}) {
    model->mixtures().at("encoder.1.1").alpha().value.copy_(weights.log());
    update_leaders(state, *model, step++);
  }
  EXPECT_EQ(node_at(narrow_space(space_of(config), leaders(state)), {}).op(0), "glu");
  EXPECT_NEAR(state.node(0).margin(), 0.5, 1e-12);
  EXPECT_EQ(state.node(0).since_step(), 1);
  EXPECT_EQ(state.node(1).since_step(), 0);
}

// Adam's first step is the rate, against the sign of the gradient.
TEST(Search, TheBetaTermPullsAlphaDownWhereTheLossWouldRaiseIt) {
  const auto change = [](const std::string& beta) {
    const Config config = tiny_config(
        "search { families: false weights_only: 0 alpha_decay: 0 training { steps: 1 } beta: " + beta + " }");
    const auto model = make_model(supernet_spec(config), kFloat64);
    const Tensor alpha = model->mixtures().at("decoder.1.1").alpha().value;
    const Tensor before = alpha.clone();
    BilevelOptimizer(*model, config.search(), {})
        .step(0, whole_batch(random_pairs(3, 6)), whole_batch(random_pairs(3, 6)));
    return alpha - before;
  };
  EXPECT_GT(change("0").max().item<double>(), 0.009);
  EXPECT_LT(change("1000").max().item<double>(), -0.009);
}

}  // namespace
}  // namespace revdarts
