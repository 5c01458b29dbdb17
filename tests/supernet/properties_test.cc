// What holds for any genotype, size and padding.
#include "supernet/decoding.h"
#include "supernet/operations/registry.h"
#include "tests/draws.h"
#include "tests/files.h"
#include "tests/models.h"
#include "training/loss.h"

namespace revdarts {
namespace {

using reversible::Backprop;

Architecture any_genotype(Draws& draws) {
  SpaceSettings space;
  space.set_backbone(draws.among<Architecture::Backbone>(
      {Architecture::REVERSIBLE, Architecture::REVERSIBLE, Architecture::RESIDUAL, Architecture::TWO_STREAM}));
  space.set_pooling(draws.among<Architecture::Pooling>({Architecture::MAX, Architecture::MEAN}));
  space.set_norm(draws.among<Architecture::Norm>({Architecture::PRE, Architecture::POST}));
  space.set_positions(draws.among<Architecture::Positions>({Architecture::SINUSOIDS, Architecture::AXIAL}));
  space.set_block_layers(draws.from(1, 2));
  space.set_encoder_splits(draws.among<int>({0, 2, 2, 3, 4}));
  space.set_decoder_splits(draws.from(2, 4));
  for (const OperationInfo& operation : operation_catalogue()) {
    space.add_decoder_ops(operation.name);
    if (!operation.reads_memory) space.add_encoder_ops(operation.name);
  }
  return random_genotype(expand_space(space), draws.key());
}

struct Case {
  StoredModel tuned;
  Batch batch;
};

Case any_case(Draws draws) {
  constexpr int kLongest = 40;
  ModelDescription description;
  const Architecture& genotype = *description.mutable_architecture() = any_genotype(draws);
  ModelSettings model;
  model.set_heads(draws.from(1, 3));
  // A norm over very few channels magnifies rounding without bound.
  model.set_width(width_multiple(genotype, model.heads()) * draws.from(8, 11));
  model.set_embedding(draws.among<int>({model.width(), draws.from(2, 40)}));
  model.set_ffn_ratio(draws.among<double>({0.3, 1, 2.5}));
  model.set_inner_ratio(draws.among<double>({0.5, 1, 1.7}));
  model.set_length(kLongest + 1);
  model.set_chunk(draws.from(1, 20));
  model.set_rounds(draws.from(1, 3));
  model.set_ffn_chunk(draws.among<int>({5, 2048}));
  *description.mutable_spec() = unroll(genotype, model, {draws.from(1, 3), draws.from(1, 3)}, kVocabulary);

  Pairs pairs = random_pairs(draws.from(1, 6), draws.from(1, kLongest), draws.key());
  if (is_language_model(genotype)) pairs = {.target = pairs.target, .characters = 1};
  return {make_stored(description, kTuned), whole_batch(pairs)};
}

Tensor gradient(Model& model, const Batch& batch, Backprop backprop, bool on_grid) {
  return gradients_from(model, [&] { batch_loss(model, batch, {backprop, on_grid, {0.2, RandomKey(5)}}, 0.1); })
      .weights;
}

class Properties : public WithFolder {
 protected:
  static void for_any_model(const std::function<void(const StoredModel&, const Batch&)>& test) {
    for (int seed = 0; seed < cases(40); ++seed) {
      const Case drawn = any_case(Draws(seed));
      SCOPED_TRACE(fmt::format("seed {}: {}", seed, drawn.tuned.card.description.spec().ShortDebugString()));
      test(drawn.tuned, drawn.batch);
    }
  }
};

TEST_F(Properties, ReconstructionIsExact) {
  for_any_model([](const StoredModel& stored, const Batch& batch) {
    const auto half = make_model(stored.card.description.spec(), bfloat16_path());
    for (Model* model : {stored.model.get(), half.get()}) {
      EXPECT_TRUE(gradient(*model, batch, Backprop::kReconstruct, /*on_grid=*/true)
                      .equal(gradient(*model, batch, Backprop::kStore, /*on_grid=*/true)));
    }
  });
}

TEST_F(Properties, FusedEqualsPlain) {
  for_any_model([](const StoredModel& stored, const Batch& batch) {
    const auto twin = make_model(stored.card.description.spec(), kFloat64);
    const Tensor real = batch.target_output != kPadding;
    EXPECT_TRUE(
        close(logits_of(*stored.model, batch).index({real}), logits_of(*twin, batch).index({real}), kFloatTolerance));
    EXPECT_TRUE(close(gradient(*stored.model, batch, Backprop::kStore, /*on_grid=*/false),
                      gradient(*twin, batch, Backprop::kStore, /*on_grid=*/false), kFloatTolerance));
  });
}

TEST_F(Properties, IncrementalAndUnpaddedEqualsFull) {
  for_any_model([](const StoredModel& stored, const Batch& batch) {
    const Tensor full = logits_of(*stored.model, batch)[-1];
    const Batch last = batch.slice(batch.sentences() - 1, 1);
    SourceBatch source = last.source;
    if (source.tokens.defined()) source.tokens = source.tokens.slice(1, 0, source.lengths.item<int64_t>());
    Decoding state(*stored.model, source);
    for (int64_t time = 0; time < last.target_output.count_nonzero().item<int64_t>(); ++time) {
      ASSERT_TRUE(close(state.logits(last.target_input.select(1, time))[0], full[time], kFloatTolerance)) << time;
    }
  });
}

TEST_F(Properties, SavingAndLoadingChangesNothing) {
  for_any_model([&](const StoredModel& stored, const Batch& batch) {
    save_model(path("model.h5"), stored.card, *stored.model);
    const int rounds = stored.card.description.spec().hashing().rounds();
    const StoredModel loaded = StoredModel::load({path("model.h5"), kModelFormat}, kTuned, rounds);
    EXPECT_EQ(to_text(loaded.card.description), to_text(stored.card.description));
    EXPECT_TRUE(logits_of(*loaded.model, batch).equal(logits_of(*stored.model, batch)));
  });
}

}  // namespace
}  // namespace revdarts
