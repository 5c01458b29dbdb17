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

  static std::unique_ptr<Model> on(const kernels::Path& path, const char* space = "") {
    return make_model(supernet_spec(tiny_config(fmt::format("model {{ width: 96 }} {}", space))), path);
  }

  static Gradients gradients(const kernels::Path& path, const char* space, reversible::Backprop backprop,
                             bool on_grid) {
    const auto model = on(path, space);
    const Batch batch = whole_batch(random_pairs(20, 17), path.device);
    return gradients_from(*model, [&] { batch_loss(*model, batch, {backprop, on_grid, {0.3, RandomKey(5)}}, 0.1); });
  }

  static constexpr std::array kSpaces = {"", "space { norm: POST pooling: MEAN }", "space { backbone: RESIDUAL }"};
};

TEST_F(Cuda, LogitsAndTranslationsEqualTheCpus) {
  const Pairs pairs = random_pairs(4, 9);
  const auto cpu = on(kFloat64);
  const Batch batch = whole_batch(pairs, at::kCUDA);
  for (const bool tuned : {false, true}) {
    const auto gpu = on(gpu_path(at::kFloat, tuned));
    EXPECT_TRUE(close(logits_of(*gpu, batch), logits_of(*cpu, whole_batch(pairs)), kFloatTolerance));
    const std::vector<int64_t> caps(4, 5);
    EXPECT_EQ(best_tokens(beam_search(*gpu, {batch.source, caps})),
              best_tokens(beam_search(*cpu, {whole_batch(pairs).source, caps})));
  }
}

TEST_F(Cuda, GradientsEqualTheCpusInFloat64) {
  for (const char* space : kSpaces) {
    const Gradients expected = gradients(kFloat64, space, reversible::Backprop::kStore, /*on_grid=*/false);
    for (const bool tuned : {false, true}) {
      const Gradients found =
          gradients(gpu_path(at::kFloat, tuned), space, reversible::Backprop::kStore, /*on_grid=*/false);
      EXPECT_TRUE(close(found.weights, expected.weights, kFloatTolerance)) << space << tuned;
      EXPECT_TRUE(close(found.alpha, expected.alpha, kFloatTolerance)) << space << tuned;
    }
  }
}

TEST_F(Cuda, ReconstructedGradientsEqualStoredOnesBitForBit) {
  for (const char* space : kSpaces) {
    for (const kernels::Path& path :
         {gpu_path(at::kFloat), gpu_path(at::kBFloat16), gpu_path(at::kBFloat16, /*tuned=*/false)}) {
      const Gradients stored = gradients(path, space, reversible::Backprop::kStore, /*on_grid=*/true);
      const Gradients rebuilt = gradients(path, space, reversible::Backprop::kReconstruct, /*on_grid=*/true);
      EXPECT_TRUE(rebuilt.weights.equal(stored.weights)) << space << path.description();
      EXPECT_TRUE(rebuilt.alpha.equal(stored.alpha)) << space << path.description();
    }
  }
}

TEST_F(Cuda, ASearchLearns) {
  const Batch batch = whole_batch(random_pairs(8, 9), at::kCUDA);
  for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
    const auto model = on(gpu_path(type));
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
