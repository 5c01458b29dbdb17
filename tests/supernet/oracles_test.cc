// Operations against definitions that share no code with them.
#include "supernet/operations/registry.h"
#include "tests/tensors.h"

namespace revdarts {
namespace {

struct Lone {
  explicit Lone(const std::string& name)
      : operation(make_operation(name, {.scope = {&inventory}, .width = 6, .heads = 2, .inner_width = 8})) {
    inventory.weights.allocate(kFloat64.full());
    at::manual_seed(1);
    inventory.weights.values().normal_(0, 0.5);
  }

  Tensor weight(const std::string& name) const {
    return std::ranges::find(inventory.weights.all(), name, &Parameter::name)->value;
  }

  Inventory inventory{kFloat64};
  std::unique_ptr<Operation> operation;
};

TEST(Oracles, TheEncodersLstmIsLibTorchsBidirectionalOne) {
  const Lone lstm("lstm");
  const Tensor x = at::randn({2, 9, 6}, at::kDouble);
  std::vector<Tensor> weights;
  for (const int direction : {0, 1}) {
    weights.insert(weights.end(), {lstm.weight("input.weight").chunk(2)[direction],
                                   lstm.weight(direction == 0 ? "forward" : "backward"),
                                   lstm.weight("input.bias").chunk(2)[direction], at::zeros({16}, at::kDouble)});
  }
  const Tensor start = at::zeros({2, 2, 4}, at::kDouble);
  const Tensor states = std::get<0>(
      at::lstm(x, {start, start}, weights, true, 1, 0, false, /*bidirectional=*/true, /*batch_first=*/true));
  EXPECT_TRUE(close((*lstm.operation)(x, {}),
                    at::linear(states, lstm.weight("output.weight"), lstm.weight("output.bias")), kDoubleTolerance));
}

TEST(Oracles, RelativeAttentionAddsAClippedDistanceToEachKey) {
  constexpr int64_t kTime = 12;
  const Lone attention("relative_attention");
  const Tensor x = at::randn({kTime, 3, 2, 4}, at::kDouble);
  const Tensor expected = at::zeros({kTime, 2, 4}, at::kDouble);
  for (int64_t head = 0; head < 2; ++head) {
    for (int64_t i = 0; i < kTime; ++i) {
      const Tensor logits = at::zeros({kTime}, at::kDouble);
      for (int64_t j = 0; j < kTime; ++j) {
        logits[j] =
            x[i][0][head].dot(x[j][1][head] + attention.weight("distances")[std::clamp<int64_t>(j - i, -8, 8) + 8]) / 2;
      }
      expected[i][head] = logits.softmax(0).matmul(x.select(1, 2).select(1, head));
    }
  }
  EXPECT_TRUE(
      close(attention.operation->core(x.view({1, kTime, -1}), {}), expected.view({1, kTime, -1}), kDoubleTolerance));
}

TEST(Oracles, AttentionsWeightsAreThoseThatItAttendsWith) {
  const Lone attention("self_attention");
  const Tensor x = at::randn({2, 5, 24}, at::kDouble);
  const Context context{.lengths = at::tensor({5, 2}, at::kLong)};
  const Tensor values = x.slice(-1, 16).view({2, 5, 2, 4});
  const Tensor mixed = at::einsum("bhqk,bkhc->bqhc", {attention.operation->attention_weights(x, context), values});
  EXPECT_TRUE(close(mixed.flatten(2), attention.operation->core(x, context), kDoubleTolerance));
}

}  // namespace
}  // namespace revdarts
