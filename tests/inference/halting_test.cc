#include "inference/halting.h"

#include <set>

#include "tests/files.h"
#include "tests/models.h"

namespace revdarts {
namespace {

// The decoder has every kind of cache.
constexpr const char* kCaches = R"(
  encoder { layer { node { op: "self_attention" } node { op: "ffn" } } }
  decoder { layer { node { op: "self_attention" } node { op: "conv3" } node { op: "cross_attention" } }
            layer { node { op: "dynconv7" } node { op: "lstm" } node { op: "cross_attention" } }
            layer { node { op: "lsh_attention" } node { op: "relative_attention" } node { op: "ffn" } }
            layer { node { op: "conv5" } node { op: "local_attention" } node { op: "self_attention" } } })";

Halting halting(Halting::Rule rule, double threshold) {
  Halting result;
  result.set_rule(rule);
  result.set_threshold(threshold);
  return result;
}

constexpr std::array kRules = {Halting::SEQUENCE, Halting::MULTINOMIAL, Halting::GEOMETRIC, Halting::CONFIDENCE};

class EarlyExit : public testing::TestWithParam<bool> {
 protected:
  std::vector<Hypotheses> search(const Indices& sentences, const Halting& how, const Model* other = nullptr) const {
    BeamRequest request{
        make_source_batch(pairs.source, sentences, at::kCPU), std::vector<int64_t>(sentences.size(), 7), {}, how};
    request.settings.set_beam(3);
    request.settings.set_min_length(4);
    return beam_search(other != nullptr ? *other : *model, request);
  }

  // One at which the untrained model's tokens do not all leave together.
  double dividing_threshold(Halting::Rule rule) const {
    for (int step = 10; step < 100; ++step) {
      std::set<int> exits;
      for (const Hypotheses& ranked : search(all_of(pairs), halting(rule, step / 100.0)))
        exits.insert(ranked[0].exits.begin(), ranked[0].exits.end());
      if (exits.size() > (rule == Halting::SEQUENCE || rule == Halting::MULTINOMIAL ? 1 : 2)) return step / 100.0;
    }
    ADD_FAILURE() << "no threshold divides the tokens under " << Halting::Rule_Name(rule);
    return 0;
  }

  // By a whole pass, in which each position's stream is held from its exit on.
  double score_by_full_pass(int64_t sentence, const Hypothesis& hypothesis) const {
    Pairs one;
    one.source.append(pairs.source[sentence]);
    one.target.append(hypothesis.tokens);
    const Batch batch = whole_batch(one);
    const Tensor exits = at::tensor(hypothesis.exits).unsqueeze(0);
    Pass pass;
    pass.plan.decoder.depths = (exits + 1) * 3;
    Tensor stream;
    pass.plan.decoder.states.emplace(12, [&](const Tensor& last) {
      stream = last;
      return Tensor();
    });
    model->forward(batch, pass);
    double sum = 0;
    for (int64_t time = 0; time < exits.size(1); ++time) {
      const int exit = hypothesis.exits[time];
      const Tensor logits = model->output_layer(exit).forward(model->read_exit(stream, exit).value, kFloat64.full());
      sum += logits[0][time].log_softmax(0)[batch.target_output[0][time]].item<double>();
    }
    return sum / static_cast<double>(exits.size(1));
  }

  ModelDescription description =
      with_exits(describe_genotype(kCaches, {1, 4}, "model { chunk: 2 length: 8 }"), GetParam());
  std::unique_ptr<Model> model = make_model(description.spec(), kFloat64);
  Pairs pairs = random_pairs(5, 9);
};

TEST_P(EarlyExit, NeverExitingEqualsOrdinaryDecoding) {
  ModelSpec spec = description.spec();
  spec.clear_exits();
  // A parameter's start depends on its name alone, and the exits' come last.
  const std::vector<Hypotheses> expected = search(all_of(pairs), {}, make_model(spec, kFloat64).get());
  for (const Halting::Rule rule : kRules) {
    const std::vector<Hypotheses> found = search(all_of(pairs), halting(rule, 1));
    EXPECT_EQ(best_tokens(found), best_tokens(expected));
    EXPECT_NEAR(found[0][0].score, expected[0][0].score, 1e-12);
    EXPECT_EQ(found[0][0].exits, std::vector(found[0][0].tokens.size() + 1, 3));
  }
}

TEST_P(EarlyExit, UnderEveryRuleABatchEqualsItsSentencesAloneAndTheFullPass) {
  const auto tuned = make_model(description.spec(), kTuned);
  for (const Halting::Rule rule : kRules) {
    SCOPED_TRACE(Halting::Rule_Name(rule));
    const Halting how = halting(rule, dividing_threshold(rule));
    const std::vector<Hypotheses> together = search(all_of(pairs), how);
    const std::vector<Hypotheses> by_kernels = search(all_of(pairs), how, tuned.get());
    for (int64_t i = 0; i < pairs.size(); ++i) {
      const Hypothesis alone = search({i}, how)[0][0];
      EXPECT_EQ(std::tie(together[i][0].tokens, together[i][0].exits), std::tie(alone.tokens, alone.exits));
      EXPECT_NEAR(together[i][0].score, score_by_full_pass(i, together[i][0]), 1e-12);
      EXPECT_NEAR(by_kernels[i][0].score, alone.score, 1e-5);
    }
  }
}

TEST_P(EarlyExit, ABatchThatIsEncodedInPartsEqualsItsSentencesAlone) {
  const Halting how = halting(Halting::SEQUENCE, dividing_threshold(Halting::SEQUENCE));
  Indices sorted;
  for (int64_t i = 0; i < pairs.size(); ++i) sorted.insert(sorted.end(), 60, i);
  std::ranges::sort(sorted, {}, [&](int64_t i) { return pairs.source.length(i); });
  const std::vector<Hypotheses> together = search(sorted, how);
  for (size_t i = 0; i < sorted.size(); i += 37) {
    const Hypothesis alone = search({sorted[i]}, how)[0][0];
    EXPECT_EQ(std::tie(together[i][0].tokens, together[i][0].exits), std::tie(alone.tokens, alone.exits));
    EXPECT_NEAR(together[i][0].score, alone.score, 1e-12);
  }
}

INSTANTIATE_TEST_SUITE_P(SeparateOutputs, EarlyExit, testing::Bool());

TEST(HaltingRules, SettingsOverruleWhatWasTuned) {
  ModelDescription description = describe_genotype(kCaches, {1, 4});
  const auto chosen = [&](const std::string& settings) {
    const Halting found = halting_for(description, parse_text<DecodingSettings>(settings, "test"));
    return std::pair(found.rule(), found.threshold());
  };
  EXPECT_EQ(chosen("").first, Halting::NONE);
  EXPECT_THAT([&] { chosen("exit: GEOMETRIC"); }, fails_with("needs a model with exits"));
  description = with_exits(description);
  *description.add_halting() = halting(Halting::GEOMETRIC, 0.25);
  *description.add_halting() = halting(Halting::CONFIDENCE, 0.75);
  EXPECT_EQ(chosen(""), std::pair(Halting::GEOMETRIC, 0.25));
  EXPECT_EQ(chosen("exit: CONFIDENCE"), std::pair(Halting::CONFIDENCE, 0.75));
  EXPECT_EQ(chosen("exit_threshold: 0.5"), std::pair(Halting::GEOMETRIC, 0.5));
  EXPECT_EQ(chosen("exit: NONE").first, Halting::NONE);
}

}  // namespace
}  // namespace revdarts
