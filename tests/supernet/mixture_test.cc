#include "tests/files.h"
#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

TEST(Mixtures, WeighFamiliesAndThenTheirMembers) {
  const Config config =
      tiny_config(R"(search { families: true } space { encoder_ops: ["conv3", "glu", "conv5", "conv7"] })");
  const auto model = make_model(supernet_spec(config), kFloat64);
  for (const Parameter& alpha : model->alphas().all()) {
    if (alpha.name == "encoder.1.1") alpha.value.copy_(at::tensor({1.0, 99.0, 3.0, 4.0}).log());
    if (alpha.name == "encoder.1.1.families") alpha.value.copy_(at::tensor({4.0, 1.0}).log());
  }
  const auto weights_with = [&](const Mixture::Live& live) {
    model->keep("encoder.1.1", live);
    return at::tensor(model->mixtures().at("encoder.1.1").weights());
  };
  EXPECT_TRUE(close(weights_with({true, true, true, true}), at::tensor({0.1, 0.2, 0.3, 0.4}), kDoubleTolerance));
  EXPECT_TRUE(close(weights_with({true, true, true, false}), at::tensor({0.2, 0.2, 0.6, 0.0}), kDoubleTolerance));
  EXPECT_TRUE(weights_with({false, true, false, false}).equal(at::tensor({0.0, 1.0, 0.0, 0.0})));
  EXPECT_THAT([&] { weights_with({false, false, false, false}); }, fails_with("at least one"));
}

// The twin runs every candidate, the dropped ones with a weight of 0.
TEST(Mixtures, DroppingACandidateEqualsGivingItNoWeight) {
  const Batch batch = whole_batch(random_pairs(3, 6));
  const Pass pass{reversible::Backprop::kReconstruct, false, {0.3, RandomKey(5)}};
  for (int trial = 0; trial < 6; ++trial) {
    const ModelSpec spec = supernet_spec(
        tiny_config(fmt::format("search {{ families: false }} space {{ norm: {} }}", trial % 2 == 0 ? "PRE" : "POST")));
    const auto model = make_model(spec, trial < 4 ? kTuned : kPlain);
    const auto twin = make_model(spec, kFloat64);
    for (const auto& [name, mixture] : twin->mixtures()) {
      const RandomKey key = RandomKey(trial).fold(name);
      Mixture::Live live(mixture.size());
      for (int64_t i = 0; i <= key.below(5); ++i) live[key.fold(i).below(mixture.size())] = true;
      // Nothing at all runs in this one.
      if (name == "encoder.1.1")
        live = {false, false, false, false, false, false, false, false, false, false, false, true, false};
      model->keep(name, live);
      for (int i = 0; i < mixture.size(); ++i) mixture.alpha().value[i].add_(live[i] ? 0 : -1000);
    }
    const Gradients found = gradients_from(*model, [&] { batch_loss(*model, batch, pass, 0.1); });
    const Gradients expected = gradients_from(*twin, [&] { batch_loss(*twin, batch, pass, 0.1); });
    EXPECT_TRUE(close(logits_of(*model, batch), logits_of(*twin, batch), kFloatTolerance)) << trial;
    EXPECT_TRUE(close(found.weights, expected.weights, kFloatTolerance)) << trial;
    EXPECT_TRUE(close(found.alpha, expected.alpha, kFloatTolerance)) << trial;
  }
}

}  // namespace
}  // namespace revdarts
