#include "kernels/product.h"

#include "tests/kernels/twins.h"

namespace revdarts::kernels {
namespace {

void for_each_shape(const std::function<void(const Trial&, int64_t rows, int64_t in, int64_t out)>& test) {
  at::manual_seed(1);
  std::vector<Trial> trials = {{at::kFloat}};
  if (cpu_has_bfloat16()) trials.push_back({at::kBFloat16});
  if (at::hasCUDA()) trials.insert(trials.end(), {{at::kFloat, at::kCUDA}, {at::kBFloat16, at::kCUDA}});
  for (const Trial& trial : trials) {
    for (const int64_t rows : {1, 7, 33, 256, 511, 700}) {
      for (const auto& [in, out] : {std::pair{1, 1}, {13, 7}, {96, 1100}, {1100, 24}}) {
        SCOPED_TRACE(testing::Message() << trial.path().description() << " " << rows << " " << in << " " << out);
        test(trial, rows, in, out);
      }
    }
  }
}

TEST(Product, EqualsFloat64AtAnyShape) {
  for_each_shape([](const Trial& trial, int64_t rows, int64_t in, int64_t out) {
    const Tensor x = trial.random({rows, in});
    const Tensor weight = trial.random({out, in}).to(at::kFloat).contiguous();
    const Tensor bias = trial.random({out}).to(at::kFloat);
    const Tensor expected = x.to(at::kDouble).mm(weight.t().to(at::kDouble));

    const Tensor replaced = trial.random({rows, out});
    PackedMatrix packed;
    packed.pack(trial.path(), weight.t());
    packed.multiply(x, bias, replaced, Write::kReplace);
    EXPECT_TRUE(close(replaced, expected + bias, trial.tolerance()));

    const Tensor added = at::ones({rows, out}, trial.device);
    packed.pack(trial.path(), weight.t().contiguous());
    packed.multiply(x, {}, added, Write::kAdd);
    EXPECT_TRUE(close(added, expected + 1, kFloatTolerance));
  });
}

TEST(Product, OuterProductsEqualFloat64AtAnyShape) {
  for_each_shape([](const Trial& trial, int64_t rows, int64_t in, int64_t out) {
    // Of one sign: a single sum that cancels to nearly nothing has no relative accuracy.
    const Tensor left = trial.random({rows, out}).abs_();
    const Tensor right = trial.random({rows, in}).abs_();
    const Tensor sum = at::ones({out, in}, trial.device);
    add_outer_products(trial.path(), sum, left, right);
    EXPECT_TRUE(close(sum, left.to(at::kDouble).t().mm(right.to(at::kDouble)) + 1, kFloatTolerance));
  });
}

}  // namespace
}  // namespace revdarts::kernels
