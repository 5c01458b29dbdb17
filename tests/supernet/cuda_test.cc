#include <ATen/record_function.h>

#include <set>

#include "inference/beam_search.h"
#include "search/bilevel.h"
#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

class Cuda : public testing::Test {
 protected:
  void SetUp() override {
    if (!at::hasCUDA()) GTEST_SKIP() << "no GPU";
  }

  static std::unique_ptr<Model> on(const at::Device& device, at::ScalarType type) {
    return make_model(supernet_spec(tiny_config("model { width: 96 }")), {.device = device, .type = type});
  }
};

TEST_F(Cuda, LogitsAndTranslationsEqualTheCpus) {
  const Pairs pairs = random_pairs(4, 9);
  const auto gpu = on(at::kCUDA, at::kFloat);
  const auto cpu = on(at::kCPU, at::kDouble);
  const Batch batch = whole_batch(pairs, at::kCUDA);
  EXPECT_TRUE(close(logits_of(*gpu, batch).cpu(), logits_of(*cpu, whole_batch(pairs)), kFloatTolerance));
  const std::vector<int64_t> caps(4, 5);
  EXPECT_EQ(beam_search(*gpu, batch.source, caps, {}), beam_search(*cpu, whole_batch(pairs).source, caps, {}));
}

// Each backward pass checks its own reconstruction, and throws if it was not exact.
TEST_F(Cuda, ASearchReconstructsExactlyAndLearns) {
  const Batch batch = whole_batch(random_pairs(8, 9), at::kCUDA);
  for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
    const auto model = on(at::kCUDA, type);
    const double before = batch_loss(*model, batch, {}, 0).unsmoothed;
    BilevelOptimizer optimizer(*model, tiny_config("search { training { steps: 20 } }").search(), {});
    for (int64_t step = 0; step < 20; ++step) optimizer.step(step, batch, batch);
    EXPECT_LT(batch_loss(*model, batch, {}, 0).unsmoothed, before);
  }
}

// Counts the operators, called by our own code, that would wait for a value from a GPU.
class Waits {
 public:
  Waits()
      : handle_(
            at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave).scopes({at::RecordScope::FUNCTION}))) {
    count = 0;
  }
  Waits(const Waits&) = delete;
  Waits& operator=(const Waits&) = delete;
  ~Waits() { at::removeCallback(handle_); }

  static inline int count = 0;

 private:
  static std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
    static const std::set<std::string> waiting = {"aten::item", "aten::equal", "aten::is_nonzero", "aten::nonzero",
                                                  "aten::masked_select"};
    if (depth++ == 0 && waiting.contains(call.name())) ++count;
    return nullptr;
  }
  static void leave(const at::RecordFunction& /*call*/, at::ObserverContext* /*context*/) { --depth; }

  static inline int depth = 0;
  at::CallbackHandle handle_;
};

TEST(OtherDevices, NoNodeWaitsForAValueInEitherDirection) {
  for (const char* space : {"", "space { norm: POST }"}) {
    const auto model = make_model(supernet_spec(tiny_config(space)), {.type = at::kBFloat16});
    for (ParameterSet* set : {&model->weights(), &model->alphas()}) set->set_trainable(true);
    const Batch batch = whole_batch(random_pairs(3, 6));
    const Waits waits;
    const Traced hidden = model->forward(batch, {.backprop = reversible::Backprop::kReconstruct, .dropout = {0.1}});
    hidden.backward(hidden.value);
    EXPECT_EQ(Waits::count, 0);
    hidden.value.sum().item();
    EXPECT_EQ(Waits::count, 1);
  }
}

}  // namespace
}  // namespace revdarts
