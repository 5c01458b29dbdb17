#include "supernet/decoding.h"
#include "supernet/model_file.h"
#include "supernet/suitability.h"
#include "tests/files.h"
#include "tests/models.h"

namespace revdarts {
namespace {

using Models = WithFolder;

TEST_F(Models, TheBenchmarkSupernetHasThePyTorchPeersParameterCount) {
  const Config config = tiny_config("model { width: 192 embedding: 128 heads: 8 } search { layers: 4 }");
  EXPECT_EQ(count_parameters(supernet_spec(config, 8000)), 7'419'200);
}

TEST_F(Models, RepeatedBlocksShareAlphaAndNothingElse) {
  const auto model = make_model(supernet_spec(tiny_config("search { layers: 5 families: false }")), kTuned);
  EXPECT_EQ(model->alphas().count(), (4 * 13) + (4 * 14));
  const auto named = [&](const char* name) {
    return std::ranges::find(model->weights().all(), name, &Parameter::name)->value;
  };
  EXPECT_FALSE(named("encoder.0.ffn.input.weight").equal(named("encoder.4.ffn.input.weight")));
}

TEST_F(Models, AWidthThatDoesNotDivideNamesTheNearestThatDo) {
  EXPECT_THAT([] { supernet_spec(tiny_config("model { width: 100 heads: 4 }")); },
              fails_with("multiple of 24", "96 or 120"));
}

TEST_F(Models, DecodingEqualsTheFullPassWhileHypothesesAreReordered) {
  for (const char* space : {"", "space { norm: POST }", "space { backbone: RESIDUAL }"}) {
    const auto model = make_model(supernet_spec(tiny_config(space)), kTuned);
    const Batch batch = whole_batch(random_pairs(4, 20));
    const Tensor expected = logits_of(*model, batch);
    Decoding state(*model, batch.source);
    Tensor sentences = at::arange(4);
    for (int64_t time = 0; time < batch.target_input.size(1); ++time) {
      const auto now = [&](const Tensor& all) { return all.index_select(0, sentences).select(1, time); };
      EXPECT_TRUE(close(state.logits(now(batch.target_input)), now(expected), kFloatTolerance)) << space;
      const std::vector<int64_t> rows = time == 5 ? std::vector<int64_t>{3, 0, 0, 2} : std::vector<int64_t>{1, 2, 3, 0};
      state.select(rows);
      sentences = sentences.index_select(0, at::tensor(rows));
    }
  }
}

TEST_F(Models, PackedWeightsFollowEveryChange) {
  const ModelSpec spec = supernet_spec(tiny_config());
  const auto tuned = make_model(spec, kTuned);
  const auto twin = make_model(spec, kFloat64);
  const Batch batch = whole_batch(random_pairs(2, 5));
  for (const bool alpha : {false, true, false}) {
    for (const Model* model : {tuned.get(), twin.get()})
      (alpha ? model->alphas() : model->weights()).values().mul_(0.75);
    EXPECT_TRUE(close(logits_of(*tuned, batch), logits_of(*twin, batch), kFloatTolerance));
  }
}

TEST_F(Models, AReloadedModelGivesTheSameLogits) {
  ModelCard card{.vocabulary = {DataSettings::WORDS, DataSettings::WORDS, "", {"a", "b"}}};
  *card.description.mutable_spec() = supernet_spec(tiny_config(), card.vocabulary.size());
  *card.description.mutable_architecture() = expand_space(tiny_config().space());
  const auto model = make_model(card.description.spec(), kTuned);
  save_model(path("model.h5"), card, *model);

  const StoredModel loaded = StoredModel::load({path("model.h5"), kModelFormat}, kTuned);
  const Batch batch = whole_batch(random_pairs(2, 5, {}, card.vocabulary.size()));
  EXPECT_TRUE(logits_of(*loaded.model, batch).equal(logits_of(*model, batch)));
  EXPECT_EQ(model_checksum(*loaded.model), model_checksum(*model));
  model->alphas().all().back().value[0] += 1;
  EXPECT_NE(model_checksum(*loaded.model), model_checksum(*model));

  const Vocabulary other(DataSettings::WORDS, DataSettings::WORDS, "", {"b", "a"});
  EXPECT_THAT([&] { check_vocabulary(loaded.card, "model.h5", other); }, fails_with("--vocabulary-from model.h5"));
}

TEST_F(Models, AFileThatCannotBeBuiltIsRefusedByName) {
  const StoredModel stored = make_stored(describe_genotype(kMixedGenotype, {2, 2}), kTuned);
  const auto loading = [&](const std::string& change) {
    ModelCard card = stored.card;
    card.description.mutable_spec()->MergeFrom(parse_text<ModelSpec>(change, "test"));
    save_model(path("model.h5"), card, *stored.model);
    return [&] { StoredModel::load({path("model.h5"), kModelFormat}, kTuned); };
  };
  EXPECT_THAT(loading("width: 60000"), fails_with("model.h5", "more weights than it can hold"));
  EXPECT_THAT(loading("hashing { rounds: 1000000 }"), fails_with("model.h5", "sizes"));
  EXPECT_THAT(loading(R"(decoder { node { op: "novel" } })"), fails_with("model.h5 uses the operation", "novel"));
  stored.model->weights().values()[0][0] = NAN;
  EXPECT_THAT(loading(""), fails_with("model.h5", "not finite"));
}

}  // namespace
}  // namespace revdarts
