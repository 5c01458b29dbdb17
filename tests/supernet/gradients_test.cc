#include "supernet/operations/registry.h"
#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

using reversible::Backprop;

constexpr std::array kSpaces = {
    "",
    "space { norm: POST } search { families: true }",
    R"(search { families: false } model { inner_ratio: 1.5 } space { encoder_ops: ["ffn_half", "ffn_double", "dynconv3"] })",
    "space { pooling: MEAN encoder_splits: 3 decoder_splits: 4 }",
    "space { backbone: RESIDUAL } model { embedding: 24 }",
    R"(space { encoder_ops: ["identity", "glu"] decoder_ops: ["zero", "conv7", "conv3"] decoder_splits: 2 })",
};

Gradients gradients(Model& model, const Batch& batch, Backprop backprop, bool on_grid) {
  const Pass pass{backprop, on_grid, {0.3, RandomKey(5)}};
  return gradients_from(model, [&] { batch_loss(model, batch, pass, 0.1); });
}

void expect_same_bits(Model& model) {
  const Batch batch = whole_batch(random_pairs(3, 6));
  const Gradients stored = gradients(model, batch, Backprop::kStore, /*on_grid=*/true);
  ASSERT_GT(stored.alpha.abs().max().item<double>(), 0);
  for (const Backprop backprop : {Backprop::kCheckpoint, Backprop::kReconstruct}) {
    const Gradients rebuilt = gradients(model, batch, backprop, /*on_grid=*/true);
    EXPECT_TRUE(rebuilt.weights.equal(stored.weights));
    EXPECT_TRUE(rebuilt.alpha.equal(stored.alpha));
  }
}

TEST(ModelGradients, ReconstructedEqualStoredBitForBitAt48Layers) {
  for (const kernels::Path& path : {kTuned, bfloat16_path(), kPlain}) {
    SCOPED_TRACE(path.description());
    expect_same_bits(*make_model(supernet_spec(tiny_config("search { layers: 48 }")), path));
  }
}

TEST(ModelGradients, ReconstructedEqualStoredBitForBitInEverySpace) {
  for (const char* space : kSpaces) {
    for (const kernels::Path& path : {kTuned, bfloat16_path(), kernels::Path{.type = at::kBFloat16}}) {
      SCOPED_TRACE(space + path.description());
      expect_same_bits(*make_model(supernet_spec(tiny_config(space)), path));
    }
  }
}

TEST(ModelGradients, TheMemorysGradientIsExactAndSummedOverTheDecoder) {
  const ModelSpec spec =
      supernet_spec(tiny_config(R"(search { layers: 48 } space { decoder_ops: "cross_attention" })"));
  for (const kernels::Path& path : {kTuned, bfloat16_path(), kFloat64}) {
    Inventory inventory{path};
    const Stack decoder({&inventory}, spec, /*decoder=*/true, {});
    inventory.weights.allocate(path.full());
    inventory.weights.initialize({});
    const Tensor input = at::randn({2, 4, 24}, path.full());
    const Tensor states = at::randn({2, 5, 24}, path.compute());
    const auto run = [&](Backprop backprop, const Tensor& gradient) {
      const Context context{.memory = {states, at::tensor({5, 3}, at::kLong), gradient}, .differentiable = true};
      return decoder.forward(input, context, {backprop, path.type != at::kDouble, {0.3, RandomKey(5)}});
    };
    const auto memory_gradient = [&](Backprop backprop) {
      Tensor gradient = at::zeros_like(states, path.full());
      run(backprop, gradient).backward(input);
      return gradient;
    };
    const Tensor rebuilt = memory_gradient(Backprop::kReconstruct);
    if (path.type == at::kDouble) {
      const auto loss = [&] { return (run(Backprop::kNone, {}).value * input).sum().item<double>() / 64; };
      EXPECT_TRUE(matches_finite_differences(rebuilt / 64, states, loss));
    } else {
      EXPECT_TRUE(rebuilt.equal(memory_gradient(Backprop::kStore)));
    }
  }
}

TEST(ModelGradients, MatchFiniteDifferences) {
  const Batch batch = whole_batch(random_pairs(3, 6));
  for (const char* space : kSpaces) {
    const auto model = make_model(supernet_spec(tiny_config(space)), kFloat64);
    const auto loss = [&] {
      return batch_loss(*model, batch, {.dropout = {0.3, RandomKey(5)}}, 0.1).smoothed /
             static_cast<double>(batch.target_tokens);
    };
    for (const Backprop backprop : {Backprop::kStore, Backprop::kReconstruct}) {
      const Gradients found = gradients(*model, batch, backprop, /*on_grid=*/false);
      EXPECT_TRUE(matches_finite_differences(found.weights, model->weights().values(), loss)) << space;
      EXPECT_TRUE(matches_finite_differences(found.alpha, model->alphas().values(), loss)) << space;
    }
  }
}

TEST(ModelGradients, TunedEqualFloat64ForEveryParameter) {
  // More positions than one chunk of the loss.
  const Batch batch = whole_batch(random_pairs(20, 17));
  for (const char* space : kSpaces) {
    const ModelSpec spec = supernet_spec(tiny_config(space));
    const auto model = make_model(spec, kTuned);
    const Gradients found = gradients(*model, batch, Backprop::kStore, /*on_grid=*/false);
    const Gradients expected = gradients(*make_model(spec, kFloat64), batch, Backprop::kStore, /*on_grid=*/false);
    EXPECT_TRUE(close(found.alpha, expected.alpha, kFloatTolerance)) << space;
    for (const Parameter& parameter : model->weights().all()) {
      EXPECT_TRUE(close(ParameterSet::part(found.weights, parameter), ParameterSet::part(expected.weights, parameter),
                        kFloatTolerance))
          << space << parameter.name;
    }
  }
}

TEST(ModelGradients, FreezingSomeParametersChangesNoOthersGradient) {
  const Batch batch = whole_batch(random_pairs(3, 6));
  for (const kernels::Path& path : {kTuned, kPlain}) {
    const auto model = make_model(supernet_spec(tiny_config()), path);
    const Gradients all = gradients(*model, batch, Backprop::kReconstruct, /*on_grid=*/true);
    for (const char* frozen : {"embedding.", ""}) {
      const Tensor expected = all.weights.clone();
      const Gradients found = gradients_from(*model, [&] {
        for (const Parameter& parameter : model->weights().all()) {
          if (!parameter.name.starts_with(frozen)) continue;
          parameter.leaf.set_requires_grad(false);
          ParameterSet::part(expected, parameter).zero_();
        }
        batch_loss(*model, batch, {Backprop::kReconstruct, true, {0.3, RandomKey(5)}}, 0.1);
      });
      EXPECT_TRUE(found.weights.equal(expected));
      EXPECT_TRUE(found.alpha.equal(all.alpha));
    }
  }
}

TEST(ModelGradients, TwoBatchesInFlightKeepTheirOwnMasks) {
  const std::array batches = {whole_batch(random_pairs(3, 6)), whole_batch(random_pairs(5, 11, RandomKey(1)))};
  const auto model = make_model(supernet_spec(tiny_config()), kTuned);
  const auto forward = [&](int i) {
    return model->forward(batches.at(i), {Backprop::kReconstruct, true, {0.3, RandomKey(i)}});
  };
  const auto backward = [](const Traced& hidden) { hidden.backward(hidden.value); };
  const Gradients apart = gradients_from(*model, [&] {
    backward(forward(0));
    backward(forward(1));
  });
  const Gradients together =
      gradients_from(*model, [&] { std::ranges::for_each(std::array{forward(0), forward(1)}, backward); });
  EXPECT_TRUE(together.weights.equal(apart.weights));
  EXPECT_TRUE(together.alpha.equal(apart.alpha));
}

// An operation from outside, with a parameter, no projections and no tuned form.
class Swish final : public PositionWise {
 public:
  explicit Swish(const Site& site)
      : PositionWise({.core_width = site.width}), slope_(site.scope.declare("slope", {site.width}, {.centre = 1})) {}

  Tensor core(const Tensor& x, const Context& /*context*/) const override { return x * (x * slope_->leaf).sigmoid(); }

 private:
  const Parameter* slope_;
};

TEST(ModelGradients, AnOperationWithOnlyAPlainCoreRunsOnTheTunedPath) {
  register_operation({"swish"}, [](const Site& site) { return std::make_unique<Swish>(site); });
  const ModelSpec spec =
      supernet_spec(tiny_config(R"(space { encoder_ops: ["swish", "ffn"] decoder_ops: ["conv3", "swish"] })"));
  const Batch batch = whole_batch(random_pairs(3, 6));
  const Gradients found = gradients(*make_model(spec, kTuned), batch, Backprop::kStore, /*on_grid=*/false);
  const Gradients expected = gradients(*make_model(spec, kFloat64), batch, Backprop::kStore, /*on_grid=*/false);
  EXPECT_TRUE(close(found.weights, expected.weights, kFloatTolerance));
  EXPECT_TRUE(close(found.alpha, expected.alpha, kFloatTolerance));
}

}  // namespace
}  // namespace revdarts
