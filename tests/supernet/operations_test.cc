// The contract of every registered operation.
#include "supernet/merged_candidates.h"
#include "supernet/operations/registry.h"
#include "tests/tensors.h"

namespace revdarts {
namespace {

constexpr int64_t kWidth = 12;
constexpr int64_t kMemoryWidth = 20;
constexpr int64_t kTime = 19;

class Built {
 public:
  Built(const std::string& name, bool causal, const kernels::Path& path) : inventory_{path} {
    const Scope scope{&inventory_};
    candidates_.push_back(make_operation(name, {.scope = scope,
                                                .width = kWidth,
                                                .memory_width = kMemoryWidth,
                                                .heads = 2,
                                                .inner_width = 10,
                                                .ffn_width = 17,
                                                .causal = causal,
                                                .chunk = 3,
                                                .rounds = 2,
                                                .bucket_factors = {2}}));
    if (path.tuned && candidates_[0]->parts().core_width > 0)
      merged_.emplace(scope, Candidates{{candidates_[0].get(), 0}}, nullptr, kWidth);
    scope.declare("spare", {1}, {});
    weights().allocate(path.full());
    at::manual_seed(2);
    weights().values().copy_(at::randn(weights().values().sizes()).mul(0.3).to(at::kBFloat16));
    weights().set_trainable(true);
  }

  ParameterSet& weights() { return inventory_.weights; }

  Traced run(const Tensor& x, Context context, Cache* cache = nullptr) const {
    const kernels::Path& path = inventory_.path;
    context.path = path;
    if (context.memory.states.defined()) context.memory.states = context.memory.states.to(path.type);
    if (merged_) {
      const Traced result = merged_->forward(x.to(path.type), context, {cache, cache != nullptr ? 1U : 0U});
      return {result.value, [=](const Tensor& dy) { return result.backward(dy.to(path.type)); }};
    }
    const auto plain = [&](const Tensor& input, const Context& own) { return (*candidates_[0])(input, own, cache); };
    const reversible::Update result = run_plain(plain, {{x.to(path.type)}}, context);
    return {result.value, [=](const Tensor& dy) {
              Tensor dx = at::zeros_like(x, path.full());
              result.backward(dy, {dx});
              return dx;
            }};
  }

 private:
  Inventory inventory_;
  std::vector<std::unique_ptr<Operation>> candidates_;
  std::optional<MergedCandidates> merged_;
};

// Values that every type holds exactly.
Tensor random(int64_t time, int64_t width) { return at::randn({3, time, width}).to(at::kBFloat16).to(at::kDouble); }

Context padded_context(bool causal) {
  return {.lengths = causal ? Tensor() : at::tensor({kTime, int64_t{1}, int64_t{6}}),
          .memory = {random(5, kMemoryWidth), at::tensor({2, 5, 1}, at::kLong)}};
}

class Contract : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { at::manual_seed(1); }

  static void for_each_form(bool causal, const std::function<void(Built&, double tolerance)>& test) {
    for (const kernels::Path& path : {kFloat64, kTuned}) {
      Built built(GetParam(), causal, path);
      test(built, path.tuned ? kFloatTolerance : kDoubleTolerance);
    }
  }
};

TEST_P(Contract, ASentenceAloneEqualsItInAPaddedBatch) {
  for (const bool causal : {false, true}) {
    for_each_form(causal, [&](const Built& built, double tolerance) {
      const Tensor x = random(kTime, kWidth);
      const Context context = padded_context(causal);
      const Tensor together = built.run(x, context).value;
      ASSERT_EQ(together.sizes(), x.sizes());
      for (int64_t i = 0; i < 3; ++i) {
        const Tensor lengths = padded_context(false).lengths;
        const auto own = [&](const Tensor& all, const Tensor& of) {
          return all.slice(0, i, i + 1).slice(1, 0, of[i].item<int64_t>()).contiguous();
        };
        const Context alone{.memory = {own(context.memory.states, context.memory.lengths)}};
        EXPECT_TRUE(close(own(together, lengths), built.run(own(x, lengths), alone).value, tolerance));
      }
    });
  }
}

TEST_P(Contract, ALaterPositionChangesNoEarlierOne) {
  for_each_form(true, [](const Built& built, double /*tolerance*/) {
    const Tensor x = random(kTime, kWidth);
    const Context context = padded_context(true);
    const Tensor before = built.run(x, context).value.clone();
    x.slice(1, 9).add_(1);
    EXPECT_TRUE(built.run(x, context).value.slice(1, 0, 9).equal(before.slice(1, 0, 9)));
  });
}

TEST_P(Contract, StepByStepEqualsTheFullPass) {
  for_each_form(true, [](const Built& built, double tolerance) {
    const Tensor x = random(kTime, kWidth);
    Context context = padded_context(true);
    const Tensor expected = built.run(x, context).value;
    Cache cache;
    context.source = {at::arange(15).view({3, 5}), context.memory.lengths};
    std::vector<Tensor> steps;
    for (const Tensor& position : x.split(1, 1)) {
      const int64_t time = std::ssize(steps) + 1;
      context.target = {at::arange(3 * time).view({time, 3}).t().contiguous(), {}, 3 * time};
      steps.push_back(built.run(position.contiguous(), context, &cache).value);
    }
    EXPECT_TRUE(close(at::cat(steps, 1), expected, tolerance));
  });
}

TEST_P(Contract, TunedEqualsPlainInBothDirections) {
  for (const bool causal : {false, true}) {
    const Tensor x = random(kTime, kWidth);
    const Tensor dy = random(kTime, kWidth);
    Context context = padded_context(causal);
    context.differentiable = true;
    const auto results = [&](const kernels::Path& path) {
      Built built(GetParam(), causal, path);
      context.memory.gradient = at::zeros_like(context.memory.states, path.full());
      const Traced y = built.run(x, context);
      return std::array{y.value, y.backward(dy), built.weights().gradients(), context.memory.gradient};
    };
    const auto expected = results(kFloat64);
    for (const kernels::Path& path : {kTuned, bfloat16_path()}) {
      const auto found = results(path);
      for (size_t i = 0; i < found.size(); ++i) {
        EXPECT_TRUE(close(found[i], expected[i], path.type == at::kFloat ? kFloatTolerance : kHalfTolerance)) << i;
      }
    }
  }
}

std::vector<std::string> registered() {
  std::vector<std::string> names;
  for (const OperationInfo& info : operation_catalogue()) names.push_back(info.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Operations, Contract, testing::ValuesIn(registered()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace revdarts
