#include "kernels/product.h"

#include "tests/kernels/twins.h"

namespace revdarts::kernels {
namespace {

void for_each_shape(const std::function<void(const Trial&, int64_t rows, int64_t in, int64_t out)>& test) {
  for_each_trial([&](const Trial& trial) {
    if (trial.type == at::kBFloat16 && trial.device.is_cpu() && !cpu_has_bfloat16()) return;
    for (const int64_t rows : {1, 7, 33, 256, 511, 700}) {
      for (const auto& [in, out] : {std::pair{1, 1}, {13, 7}, {96, 1100}, {1100, 24}}) {
        SCOPED_TRACE(testing::Message() << rows << " " << in << " " << out);
        test(trial, rows, in, out);
      }
    }
  });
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

TEST(Product, InFloatEachRowHasTheBitsThatItHasAlone) {
  for_each_instruction_set([] {
    const Trial trial{at::kFloat};
    const Tensor x = trial.random({131, 300});
    // With these the last tile of a row has every width, on any instruction set.
    for (int64_t out = 257; out <= 320; out += 7) {
      const Tensor weight = trial.floats({300, out});
      PackedMatrix packed;
      packed.pack(trial.path(), weight);
      const Tensor together = at::empty({131, out});
      packed.multiply(x, {}, together, Write::kReplace);
      EXPECT_TRUE(close(together, x.to(at::kDouble).mm(weight.to(at::kDouble)), kFloatTolerance));
      for (int64_t rows = 1; rows <= 7; ++rows) {
        const Tensor alone = at::empty({rows, out});
        packed.multiply(x.slice(0, -rows), {}, alone, Write::kReplace);
        EXPECT_TRUE(alone.equal(together.slice(0, -rows))) << rows << " " << out;
      }
    }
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
