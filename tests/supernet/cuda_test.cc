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

// Tensors on the meta device have no values, so anything that would wait for one from a GPU throws here.
TEST(OtherDevices, NoNodeWaitsForAValueInEitherDirection) {
  for (const char* space : {"", "space { norm: POST }"}) {
    Model model(supernet_spec(tiny_config(space)), {.device = at::kMeta, .type = at::kBFloat16});
    model.allocate();
    for (ParameterSet* set : {&model.weights(), &model.alphas()}) set->set_trainable(true);
    const Batch batch = whole_batch(random_pairs(3, 6), at::kMeta);
    const Traced hidden = model.forward(batch, {.backprop = reversible::Backprop::kReconstruct, .dropout = {0.1}});
    EXPECT_NO_THROW(hidden.backward(hidden.value));
    EXPECT_ANY_THROW(hidden.value.sum().item());
  }
}

}  // namespace
}  // namespace revdarts
