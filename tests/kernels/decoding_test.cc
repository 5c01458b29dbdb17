#include "kernels/likeliest.h"
#include "kernels/past.h"
#include "tests/kernels/twins.h"

namespace revdarts::kernels {
namespace {

TEST(DecodingKernels, AttentionAndConvolutionsOverThePastEqualTheirTwins) {
  for_each_trial([](const Trial& trial) {
    for (const auto [heads, head_width, time] : {std::array{1, 1, 1}, {3, 5, 4}, {4, 15, 16}, {2, 40, 21}}) {
      const int64_t width = int64_t{heads} * head_width;
      Lineage lineage{trial.integers(0, 50, int64_t{35} * time).view({35, time})};
      const Tensor y = trial.random({35, 1, width});
      const Tensor expected = at::empty_like(y, at::kDouble);

      const Tensor inputs = trial.random({50, width}).contiguous();
      const Tensor logits = trial.random({35, 1, int64_t{heads} * 7});
      mix_past(trial.path(), logits, inputs, lineage, 7, y);
      mix_past(trial.twin(), logits.to(at::kDouble), inputs.to(at::kDouble), lineage, 7, expected);
      EXPECT_TRUE(close(y, expected, trial.device.is_cpu() ? trial.tolerance() : kHalfTolerance));

      const Tensor windows = trial.random({35, 1, 7 * width});
      const Tensor expected_windows = at::empty_like(windows);
      unfold_past(trial.path(), inputs, lineage, 7, windows);
      unfold_past(trial.twin(), inputs, lineage, 7, expected_windows);
      EXPECT_TRUE(windows.equal(expected_windows));

      lineage.lengths = trial.integers(1, time + 1, 35);
      const Tensor store = trial.random({50, 2 * width}).contiguous();
      const Tensor queries = trial.random({35, 1, width});
      attend_past(trial.path(), queries, store, lineage, heads, y);
      attend_past(trial.twin(), queries.to(at::kDouble), store.to(at::kDouble), lineage, heads, expected);
      EXPECT_TRUE(close(y, expected, trial.device.is_cpu() ? trial.tolerance() : kHalfTolerance));
    }
  });
}

TEST(DecodingKernels, TheLikeliestEqualLibTorchsTopK) {
  for_each_trial([](const Trial& trial) {
    for (const auto [columns, count] : {std::array{5, 1}, {9, 5}, {1003, 7}}) {
      const Tensor logits = (trial.floats({13, columns}) * 3) - 40;
      logits[0][1] = 0;
      const Likeliest expected = likeliest(trial.twin(), logits.to(at::kDouble), 4, count);
      const Likeliest found = likeliest(trial.path(), logits.clone(), 4, count);
      EXPECT_TRUE(found.columns.equal(expected.columns));
      EXPECT_TRUE(close(found.scores, expected.scores, kFloatTolerance));
      EXPECT_TRUE(close(found.before, expected.before, kFloatTolerance));
      logits[2][columns - 1] = NAN;
      EXPECT_TRUE(likeliest(trial.path(), logits, 4, count).before[2].isnan().item<bool>());
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels
