#include "search/second_order.h"

#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

class SecondOrder : public testing::Test {
 protected:
  static constexpr double kRate = 0.1;

  void use_batches(int64_t sentences, int64_t longest) {
    weight_batch_ = whole_batch(random_pairs(sentences, longest, RandomKey(1)));
    alpha_batch_ = whole_batch(random_pairs(sentences, longest, RandomKey(2)));
  }

  // L_alpha one step of the weights ahead, and the gradient that it has with the step held still.
  std::pair<double, Tensor> unrolled(Model& model) const {
    const Tensor weights = model.weights().values();
    const Tensor before = weights.clone();
    weights.sub_(
        gradients_from(model, [&] { accumulate_gradients(model, weight_batch_, settings_, RandomKey(3)); }).weights,
        kRate);
    double loss = 0;
    const Gradients ahead = gradients_from(
        model, [&] { loss = accumulate_gradients(model, alpha_batch_, settings_, RandomKey(4)).smoothed; });
    weights.copy_(before);
    return {loss / static_cast<double>(alpha_batch_.target_tokens), ahead.alpha};
  }

  Gradients second_order(Model& model, const Unrolling& unrolling) const {
    return gradients_from(model, [&] {
      add_second_order_gradient(model, {&weight_batch_, RandomKey(3)}, {&alpha_batch_, RandomKey(4)}, settings_,
                                unrolling);
    });
  }

 private:
  TrainingSettings settings_ = tiny_config().search().training();
  Batch weight_batch_;
  Batch alpha_batch_;
};

TEST_F(SecondOrder, IsTheGradientOfTheUnrolledLoss) {
  use_batches(3, 6);
  const auto model = make_model(supernet_spec(tiny_config()), kFloat64);
  const Tensor weights = model->weights().values().clone();
  const Gradients found = second_order(*model, {.rate = kRate, .radius = 1e-6});
  EXPECT_TRUE(model->weights().values().equal(weights));
  EXPECT_FALSE(found.weights.any().item<bool>());

  const auto loss = [&] { return unrolled(*model).first; };
  EXPECT_TRUE(matches_finite_differences(found.alpha, model->alphas().values(), loss));
  EXPECT_FALSE(matches_finite_differences(unrolled(*model).second, model->alphas().values(), loss));
}

TEST_F(SecondOrder, TheCorrectionSurvivesFloatAndTheGrid) {
  use_batches(48, 24);
  const ModelSpec spec = supernet_spec(tiny_config("model { width: 192 embedding: 128 heads: 4 }"));
  const auto correction = [&](const kernels::Path& path, const Unrolling& unrolling) {
    const auto model = make_model(spec, path);
    return (second_order(*model, unrolling).alpha - unrolled(*model).second).flatten().to(at::kDouble);
  };
  const Tensor exact = correction(kFloat64, {.rate = kRate, .radius = 1e-6});
  EXPECT_GE(at::cosine_similarity(correction(kTuned, {.rate = kRate}), exact, 0).item<double>(), 0.95);
}

}  // namespace
}  // namespace revdarts
