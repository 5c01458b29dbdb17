#include "training/exit_terms.h"

#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

using reversible::Backprop;

ExitSettings settings(const std::string& text) { return parse_text<ExitSettings>(text, "test"); }

std::vector<int64_t> list(const Tensor& x) {
  return {x.const_data_ptr<int64_t>(), x.const_data_ptr<int64_t>() + x.numel()};
}

TEST(ExitTraining, TheOraclesMatchCasesWorkedOutByHand) {
  using Exits = std::vector<int64_t>;
  // Three tokens: right from the first exit; right at the last alone; never right.
  const Tensor right = at::tensor({1, 1, 1, 0, 0, 1, 0, 0, 0}).to(at::kDouble).view({1, 3, 3});
  EXPECT_EQ(list(token_oracle(right, settings("depth_penalty: 0.1"))), (Exits{0, 2, 0}));
  EXPECT_EQ(list(token_oracle(right, settings("depth_penalty: 0.6"))), (Exits{0, 0, 0}));
  // With sigma 1 the middle token gives its neighbours 1/e = 0.368 at the last exit, which costs two penalties.
  EXPECT_EQ(list(token_oracle(right, settings("depth_penalty: 0.18 smoothing: 1"))), (Exits{2, 2, 2}));
  EXPECT_EQ(list(token_oracle(right, settings("depth_penalty: 0.19 smoothing: 1"))), (Exits{0, 2, 0}));
  // The sums are 1, 1 and 2.
  EXPECT_EQ(list(sequence_oracle(right, settings("depth_penalty: 0.4"))), Exits{2});
  EXPECT_EQ(list(sequence_oracle(right, settings("depth_penalty: 0.6"))), Exits{0});

  const Tensor likelihood = at::tensor({-3.0, -1.0, -0.8, -0.5, -0.4, -0.1}).view({1, 2, 3});
  EXPECT_EQ(list(token_oracle(likelihood, settings("depth_penalty: 0.1"))), (Exits{2, 2}));
  EXPECT_EQ(list(token_oracle(likelihood, settings("depth_penalty: 0.25"))), (Exits{1, 0}));
  EXPECT_EQ(list(sequence_oracle(likelihood, settings("depth_penalty: 0.6"))), Exits{1});
}

TEST(ExitTraining, TheAlignedLossIsTheMeanOverTheExitsAndTheHaltingLossIsOnTheOracles) {
  const auto model =
      make_model(with_exits(describe_genotype(kMixedGenotype, {2, 3}), /*separate=*/true).spec(), kFloat64);
  const Batch batch = whole_batch(random_pairs(20, 17));
  std::vector<Tensor> streams;
  const auto keep = [&](const Tensor& stream) {
    streams.push_back(stream);
    return Tensor();
  };
  model->forward(batch, {.plan = {{.states = {{4, keep}}}, {.states = {{3, keep}, {6, keep}, {9, keep}}}}});
  const Tensor real = batch.target_output != kPadding;
  const auto pick = [](const Tensor& all, const Tensor& index) {
    return all.gather(-1, index.unsqueeze(-1)).squeeze(-1);
  };
  std::vector<Tensor> columns;
  for (const int exit : {0, 1, 2}) {
    const Tensor logits =
        model->output_layer(exit).forward(model->read_exit(streams[exit + 1], exit).value, kFloat64.full());
    columns.push_back(pick(logits.log_softmax(-1), batch.target_output) * real);
  }
  const Tensor scores = at::stack(columns, -1);
  ExitPass how = exit_passes(settings("training: ALIGNED oracle: LIKELIHOOD halting: 2"), 3, /*halting=*/false, {})[0];
  const double aligned = batch_loss(*model, batch, {}, 0, {.exits = &how}).smoothed;
  EXPECT_NEAR(aligned, -scores.sum().item<double>() / 3, 1e-9);

  const Exits& exits = model->exits();
  const Tensor first = exits.of_halting(streams[1], 0).sigmoid();
  const Tensor second = exits.of_halting(streams[2], 1).sigmoid();
  const Tensor geometric = at::stack({first, (1 - first) * second, (1 - first) * (1 - second)}, -1);
  const Tensor oracle = token_oracle(scores, how.settings);
  const Tensor likelihood =
      (pick(geometric.log() + exits.of_token(streams[1]).log_softmax(-1), oracle) * real).sum() +
      pick(exits.of_sequence(streams[0], batch.source.lengths).log_softmax(-1), sequence_oracle(scores, how.settings))
          .sum();
  how.halting = true;
  EXPECT_NEAR(batch_loss(*model, batch, {}, 0, {.exits = &how}).smoothed - aligned, -2 * likelihood.item<double>(),
              1e-9);
}

TEST(ExitTraining, EveryPassHasExactGradients) {
  const Batch batch = whole_batch(random_pairs(4, 6));
  for (const char* text :
       {"training: ALIGNED oracle: LIKELIHOOD separate: true", "training: MIXED samples: 1 oracle: CORRECTNESS"}) {
    const ModelSpec spec = with_exits(describe_genotype(kMixedGenotype, {2, 3}), settings(text).separate()).spec();
    for (const ExitPass& how : exit_passes(settings(text), 3, /*halting=*/true, {})) {
      for (const kernels::Path& path : {kFloat64, kTuned, bfloat16_path()}) {
        const auto model = make_model(spec, path);
        const auto loss = [&](Backprop backprop) {
          return batch_loss(*model, batch, {backprop, path.type != at::kDouble, {0.3}}, 0.1, {.exits = &how}).smoothed /
                 static_cast<double>(batch.target_tokens);
        };
        const auto gradient = [&](Backprop backprop) {
          return gradients_from(*model, [&] { loss(backprop); }).weights;
        };
        const Tensor rebuilt = gradient(Backprop::kReconstruct);
        EXPECT_TRUE(path.type == at::kDouble ? matches_finite_differences(rebuilt, model->weights().values(),
                                                                          [&] { return loss(Backprop::kNone); })
                                             : testing::AssertionResult(rebuilt.equal(gradient(Backprop::kStore))))
            << text;
      }
    }
  }
}

}  // namespace
}  // namespace revdarts
