#include <set>

#include "inference/generate.h"
#include "supernet/operations/registry.h"
#include "tests/files.h"
#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

using reversible::Backprop;

constexpr int64_t kLength = 23;

ModelSpec reformer(bool with_encoder, const std::string& settings = "") {
  Config config = tiny_config("model { length: 24 chunk: 3 buckets: 4 rounds: 2 }");
  overlay(*config.mutable_model(), parse_text<ModelSettings>(settings, "test"));
  return unroll(reformer_genotype(with_encoder), config.model(), {2, 2}, kVocabulary);
}

// Two windows, the second of them padded.
Batch text_batch() {
  Pairs text{.characters = 1};
  for (const int64_t length : {kLength, int64_t{14}}) text.target.append(random_tokens(length, RandomKey(length)));
  return whole_batch(text);
}

Batch batch_for(bool with_encoder) { return with_encoder ? whole_batch(random_pairs(3, kLength)) : text_batch(); }

Gradients gradients(Model& model, const Batch& batch, Backprop backprop, bool on_grid) {
  return gradients_from(model, [&] { batch_loss(model, batch, {backprop, on_grid, {0.2, RandomKey(5)}}, 0.1); });
}

TEST(Reformer, OneBucketAndOneChunkIsDenseAttentionWithSharedQueriesAndKeys) {
  constexpr int64_t kHeads = 2;
  at::manual_seed(1);
  const Tensor x = at::randn({2, kLength, 16}, at::kDouble);
  const Tensor q = x.slice(-1, 0, 8).unflatten(-1, {kHeads, -1}).transpose(1, 2);
  const Tensor v = x.slice(-1, 8).unflatten(-1, {kHeads, -1}).transpose(1, 2);
  const Tensor k = q / (q.square().sum(-1, /*keepdim=*/true) + (4 * kernels::kNormEpsilon)).sqrt();
  for (const bool causal : {false, true}) {
    Tensor logits = q.matmul(k.transpose(2, 3)) - (1e5 * at::eye(kLength, at::kDouble));
    if (causal) logits = logits - (1e9 * at::ones({kLength, kLength}, at::kDouble).triu(1));
    const Tensor expected = logits.softmax(-1).matmul(v).transpose(1, 2).flatten(2);

    Inventory inventory;
    const auto lsh = make_lsh_attention({.scope = {&inventory},
                                         .width = 8,
                                         .heads = kHeads,
                                         .inner_width = 8,
                                         .causal = causal,
                                         .chunk = kLength,
                                         .rounds = 3});
    EXPECT_TRUE(close(lsh->core(x, {}), expected, kDoubleTolerance));
    const Tensor tuned = at::empty(expected.sizes());
    lsh->tuned_core(x.to(at::kFloat), {}, tuned);
    EXPECT_TRUE(close(tuned, expected, kFloatTolerance));
  }
}

TEST(Reformer, GradientsMatchFiniteDifferencesWithAnyNumberOfRounds) {
  for (const bool with_encoder : {false, true}) {
    for (const int rounds : {1, 2, 4}) {
      const Batch batch = batch_for(with_encoder);
      const auto model = make_model(reformer(with_encoder, fmt::format("rounds: {}", rounds)), kFloat64);
      const auto loss = [&] {
        return batch_loss(*model, batch, {.dropout = {0.2, RandomKey(5)}}, 0.1).smoothed /
               static_cast<double>(batch.target_tokens);
      };
      const Gradients found = gradients(*model, batch, Backprop::kReconstruct, /*on_grid=*/false);
      EXPECT_TRUE(matches_finite_differences(found.weights, model->weights().values(), loss)) << rounds;
    }
  }
}

// A backward pass that hashed otherwise than the forward pass would rebuild another stream.
TEST(Reformer, ReconstructedGradientsEqualStoredOnesBitForBit) {
  for (const bool with_encoder : {false, true}) {
    for (const kernels::Path& path : {kTuned, bfloat16_path(), kPlain}) {
      const auto model = make_model(reformer(with_encoder, "ffn_chunk: 5"), path);
      const auto with = [&](Backprop backprop) {
        return gradients(*model, batch_for(with_encoder), backprop, /*on_grid=*/true).weights;
      };
      EXPECT_TRUE(with(Backprop::kReconstruct).equal(with(Backprop::kStore))) << path.description();
    }
  }
}

TEST(Reformer, ChunkedFfnsGiveTheWholeOnesGradientsInLessMemory) {
  const Batch batch = text_batch();
  const auto chunked = make_model(reformer(false, "ffn_chunk: 5"), kTuned);
  const auto whole = make_model(reformer(false), kFloat64);
  const auto of = [&](Model& model) { return gradients(model, batch, Backprop::kStore, /*on_grid=*/false).weights; };
  EXPECT_TRUE(close(of(*chunked), of(*whole), kFloatTolerance));
  EXPECT_LT(chunked->activation_bytes(Backprop::kStore, 6), chunked->activation_bytes(Backprop::kStore, 5));
}

TEST(Reformer, ALaterTokenChangesNoEarlierLogit) {
  for (const kernels::Path& path : {kTuned, kFloat64}) {
    const auto model = make_model(reformer(false), path);
    const Batch batch = text_batch();
    const Tensor before = logits_of(*model, batch);
    for (int64_t time = kLength - 1; time > 0; time -= 3) {
      batch.target_input.select(1, time).copy_(kFirstTextToken + (batch.target_input.select(1, time) % 2));
      const Tensor after = logits_of(*model, batch);
      EXPECT_TRUE(after.slice(1, 0, time).equal(before.slice(1, 0, time)));
    }
    EXPECT_FALSE(logits_of(*model, batch).equal(before));
  }
}

TEST(Reformer, RotationsChangeWithTheStepAndMoreRoundsSeeMore) {
  const Batch batch = text_batch();
  const auto model = make_model(reformer(false), kTuned);
  const auto at_step = [&](int step) { return model->forward(batch, {.dropout = {0, RandomKey(step)}}).value; };
  EXPECT_FALSE(at_step(1).equal(at_step(2)));
  EXPECT_TRUE(at_step(1).equal(at_step(1)));

  const auto logits = [&](const ModelSpec& spec) { return logits_of(*make_model(spec, kTuned), batch); };
  const Tensor dense = logits(reformer(false, "chunk: 24 buckets: 1"));
  const auto distance = [&](int rounds) {
    return (logits(for_inference(reformer(false, "chunk: 24"), rounds)) - dense).norm().item<double>();
  };
  EXPECT_LT(distance(8), distance(0));
  EXPECT_LT(distance(0), distance(1));
}

// The full pass over all that is in view, at each step.
Tokens greedy_without_caches(const Model& model, Tokens text, int64_t window, int64_t count) {
  int64_t first = std::max<int64_t>(0, std::ssize(text) - window + 1);
  for (int64_t i = 0; i < count; ++i) {
    if (std::ssize(text) - first == window) first = std::ssize(text) - (window / 2);
    text.push_back(kEnd);
    Pairs view{.characters = 1};
    view.target.append(std::span(text).subspan(first));
    text.back() += logits_of(model, whole_batch(view))[0][-1].slice(0, kEnd).argmax().item<Token>();
  }
  return {text.end() - count, text.end()};
}

TEST(Reformer, GeneratingWithCachesEqualsTheFullPassBeyondItsWindow) {
  const auto model = make_model(reformer(false), kTuned);
  // Or the tied table would only ever repeat a token.
  model->weights().all().front().value.mul_(0.2);
  for (const int64_t prompt_length : {0, 5, 40}) {
    const Tokens prompt = random_tokens(prompt_length, {});
    const Tokens found =
        generate(*model, 24, prompt, parse_text<GenerationSettings>("length: 40 temperature: 0", "test"), {});
    EXPECT_EQ(found, greedy_without_caches(*model, prompt, 24, 40));
    EXPECT_GT(std::set(found.begin(), found.end()).size(), 2);
  }
}

TEST(Reformer, SamplingFollowsTheModelsProbabilities) {
  constexpr int kDraws = 1500;
  const auto model = make_model(unroll(transformer_genotype(false), tiny_config().model(), {1, 1}, 8), kTuned);
  Pairs text{.characters = 1};
  text.target.append(Tokens{kEnd});
  const Tensor logits = logits_of(*model, whole_batch(text)).flatten().slice(0, kEnd);
  const Tensor expected = (logits.masked_fill(logits == logits.min(), -1e9) / 2).softmax(0);
  const auto settings = parse_text<GenerationSettings>("length: 1 temperature: 2 top_k: 4", "test");
  const Tensor counts = at::zeros_like(expected);
  for (int i = 0; i < kDraws; ++i) counts[generate(*model, 8, {}, settings, RandomKey(i)).front() - kEnd] += 1;
  // The standard error is at most 0.013.
  EXPECT_LT(((counts / kDraws) - expected).abs().max().item<double>(), 0.045);
  EXPECT_EQ(counts[logits.argmin()].item<double>(), 0);
}

TEST(Reformer, ShapesFollowTheLength) {
  const ModelSpec spec = reformer(false, "length: 65536 chunk: 64 buckets: 0");
  EXPECT_THAT(spec.hashing().bucket_factor(), testing::ElementsAre(64, 32));
  EXPECT_EQ(spec.axial().rows(), 256);
  EXPECT_EQ(spec.axial().columns(), 256);
  EXPECT_THAT([] { check_covers(reformer(false, "axial_rows: 4 axial_columns: 5"), 21); },
              fails_with("4 rows and 5 columns", "21", "model.axial_rows"));
}

}  // namespace
}  // namespace revdarts
