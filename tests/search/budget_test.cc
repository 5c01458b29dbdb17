#include "search/budget.h"

#include "search/bilevel.h"
#include "search/narrowing.h"
#include "tests/files.h"
#include "tests/models.h"

namespace revdarts {
namespace {

CostMeter meter() { return {kVocabulary}; }

// Its decoder ends inside a block.
Config with_budget(int64_t parameters, const std::string& search = "") {
  return tiny_config(fmt::format(
      "retrain {{ layers: 4 decoder_layers: 3 }} search {{ {} budget {{ parameters: {} }} }}", search, parameters));
}

TEST(Budget, TheTableGivesTheBuiltModelsCountAndDrawsKeepWithinIt) {
  for (const int64_t limit : {3500, 9000, 1'000'000}) {
    const Architecture space = space_of(with_budget(limit));
    const CostTable costs = tabulate_costs(space, meter());
    for (int seed = 0; seed < 20; ++seed) {
      const Picks picks = draw(space, costs, RandomKey(seed));
      const int64_t built =
          count_parameters(unroll(narrow_space(space, picks), with_budget(limit).model(), {4, 3}, kVocabulary));
      EXPECT_EQ(cost_of(picks, costs), built);
      EXPECT_LE(built, limit);
      EXPECT_TRUE(limit < 1'000'000 || picks == random_picks(space, RandomKey(seed)));
    }
  }
}

TEST(Budget, AnImpossibleOneIsRefusedWithTheSmallestThatCanBeMet) {
  const Architecture nothing = fix_choices(space_of(with_budget(1)), [](NodePlace) { return "zero"; });
  const int64_t least = count_parameters(unroll_at_budget(nothing, kVocabulary));
  EXPECT_THAT([&] { tabulate_costs(space_of(with_budget(least - 1)), meter()); },
              fails_with(fmt::format("met is {}.", least), "width 24"));
  const Architecture space = space_of(with_budget(least));
  EXPECT_EQ(meter().cost(narrow_space(space, draw(space, tabulate_costs(space, meter()), {}))), least);
}

TEST(Budget, ChoosingGivesUpWhatIsWorthLeastAndSpendsTheRest) {
  auto costs =
      parse_text<CostTable>("base: 1 node { cost: [10, 0, 0] } node { cost: [10, 0, 0] } node { cost: [1, 0, 0] }", "");
  const std::vector<Merits> merits = {{0.9, 0.1, kOutOfTheRace}, {0.6, kOutOfTheRace, 0.4}, {0.505, 0.495, 0}};
  EXPECT_EQ(choose(merits, costs), (Picks{0, 0, 0}));
  costs.set_limit(12);
  EXPECT_EQ(choose(merits, costs), (Picks{0, 2, 0}));
  costs.set_limit(1);
  EXPECT_EQ(choose(merits, costs), (Picks{1, 2, 1}));
}

TEST(Budget, NarrowingNeverLeavesItOutOfReach) {
  const Config config = with_budget(6000, "drop_stages: 3 fixing: 0.4 selection: PERTURBATION training { steps: 20 }");
  const auto model = make_model(supernet_spec(config), kTuned);
  SearchState state = first_state(space_of(config), tabulate_costs(space_of(config), meter()));
  const Probe greedy = [&] { return -relative_expected_cost(*model, state).item<double>(); };
  for (int64_t step = 1; step <= 20; ++step) {
    narrow(*model, state, config.search(), step, greedy);
    EXPECT_LE(meter().cost(narrow_space(space_of(config), leaders(state))), 6000) << step;
  }
}

TEST(Budget, ItsPenaltyMovesAlphaToCheapCandidates) {
  const Config config = with_budget(6000, "weights_only: 0 alpha_rate: 0.1 training { steps: 60 }");
  const auto model = make_model(supernet_spec(config), kTuned);
  SearchState state = first_state(space_of(config), tabulate_costs(space_of(config), meter()));
  update_leaders(state, *model, 0);
  EXPECT_TRUE(budget_binds(state));
  BilevelOptimizer optimizer(*model, config.search(), {});
  const Batch batch = whole_batch(random_pairs(3, 6));
  for (int64_t step = 0; step < 60; ++step) {
    optimizer.step(step, batch, batch, [&] { return 100 * relative_expected_cost(*model, state); });
  }
  update_leaders(state, *model, 60);
  EXPECT_FALSE(budget_binds(state));
}

}  // namespace
}  // namespace revdarts
