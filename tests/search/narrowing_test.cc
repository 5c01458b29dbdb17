#include "search/narrowing.h"

#include "search/sampling.h"
#include "tests/models.h"

namespace revdarts {
namespace {

int64_t live_count(const Model& model, const SearchState::Node& node) {
  return std::ranges::count(model.mixtures().at(node.name()).live(), true);
}

// A loss that is lower by one for each node in which this candidate runs.
Probe rewarding(const Model& model, int candidate) {
  return [&model, candidate] {
    return -static_cast<double>(
        std::ranges::count_if(model.mixtures(), [&](const auto& named) { return named.second.live()[candidate]; }));
  };
}

TEST(Narrowing, DropsHalvesAndThenFixesOneNodeAtATime) {
  const Config config = tiny_config(
      "search { weights_only: 0.25 drop_stages: 2 fixing: 0.375 selection: ARGMAX training { steps: 64 } }");
  const auto model = make_model(supernet_spec(config), kTuned);
  SearchState state = first_state(space_of(config), {});
  update_leaders(state, *model, 0);
  const Picks first = leaders(state);
  std::map<int64_t, int64_t> changes;
  int64_t before = 0;
  for (int64_t step = 1; step <= 64; ++step) {
    narrow(*model, state, config.search(), step, {});
    int64_t live = 0;
    for (const auto& node : state.node()) live += live_count(*model, node);
    if (std::exchange(before, live) != live) changes[step] = live;
  }
  const std::map<int64_t, int64_t> expected = {{1, 108}, {24, 56}, {32, 32}, {40, 29}, {44, 26}, {47, 23},
                                               {51, 20}, {54, 17}, {58, 14}, {61, 11}, {64, 8}};
  EXPECT_EQ(changes, expected);
  EXPECT_EQ(leaders(state), first);
  reopen(*model, state);
  EXPECT_EQ(live_count(*model, state.node(0)), 13);
}

TEST(Narrowing, AFamilyWinsThoughItsMembersSplitTheVote) {
  const Config config = tiny_config(R"(search { families: true } space { encoder_ops: ["glu", "conv3", "conv5"] })");
  const auto model = make_model(supernet_spec(config), kFloat64);
  for (const Parameter& alpha : model->alphas().all()) {
    if (alpha.name == "encoder.1.1") alpha.value.copy_(at::tensor({1.0, 0.25, 0.35}).log());
    if (alpha.name == "encoder.1.1.families") alpha.value.copy_(at::tensor({0.4, 0.6}).log());
  }
  const Merits merits = merits_by_weight(model->mixtures().at("encoder.1.1"));
  EXPECT_TRUE(close(at::tensor(merits), at::tensor({0.4, 0.25, 0.6}), kDoubleTolerance));
}

TEST(Narrowing, PerturbationKeepsWhatTheLossMissesWhateverItsWeight) {
  constexpr int kGlu = 9;
  const Config config =
      tiny_config("search { drop_stages: 0 fixing: 0 selection: PERTURBATION training { steps: 5 } }");
  const auto model = make_model(supernet_spec(config), kTuned);
  SearchState state = first_state(space_of(config), {});
  narrow(*model, state, config.search(), 4, {});
  EXPECT_NE(leaders(state), Picks(8, kGlu));
  narrow(*model, state, config.search(), 5, rewarding(*model, kGlu));
  EXPECT_EQ(leaders(state), Picks(8, kGlu));
}

TEST(Narrowing, SamplingKeepsTheBestPathThatItTries) {
  const Config config =
      tiny_config(R"(space { block_layers: 1 encoder_ops: ["ffn", "glu"] decoder_ops: ["ffn", "glu"] })");
  const auto model = make_model(supernet_spec(config), kTuned);
  SearchState state = first_state(space_of(config), {});
  keep_best_path(*model, space_of(config), state, 200, {}, 1, rewarding(*model, 1));
  EXPECT_EQ(leaders(state), Picks(4, 1));
}

}  // namespace
}  // namespace revdarts
