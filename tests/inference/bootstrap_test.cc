#include "inference/bootstrap.h"

#include <gtest/gtest.h>

#include <cmath>

namespace revdarts {
namespace {

// Of 2,000 lines, those from `first` to `last` are right.
std::vector<ScoreCounts> right_on(int first, int last) {
  std::vector<ScoreCounts> lines(2000, {.lines = 1});
  for (int i = first; i < last; ++i) lines[i].exact_lines = 1;
  return lines;
}

double p_value(const RunCounts& first, const RunCounts& second) {
  return paired_bootstrap(first, second, &ScoreCounts::exact, 2000, {});
}

// The systems differ on 200 lines alone. A test that did not pair them would see far more noise.
TEST(Bootstrap, AgreesWithMcNemarsTest) {
  for (const int lead : {10, 20, 30}) {
    const double expected = std::erfc((lead - 0.5) / std::sqrt(2 * 200.0));
    const double sampling_error = std::sqrt(expected * (1 - expected) / 2000);
    EXPECT_NEAR(p_value({right_on(0, 1000)}, {right_on(100 - (lead / 2), 1100 + (lead / 2))}), expected,
                4 * sampling_error);
  }
}

TEST(Bootstrap, EqualSystemsAreNotToldApart) { EXPECT_EQ(p_value({right_on(0, 900)}, {right_on(0, 900)}), 1); }

TEST(Bootstrap, AGainThatOneLuckySeedMakesIsNotSignificant) {
  const RunCounts base(3, right_on(0, 1000));
  EXPECT_LT(p_value(base, RunCounts(3, right_on(0, 1100))), 0.001);
  EXPECT_GT(p_value(base, {right_on(0, 1000), right_on(0, 1300), right_on(0, 1000)}), 0.1);
}

}  // namespace
}  // namespace revdarts
