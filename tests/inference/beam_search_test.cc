#include "inference/beam_search.h"

#include <gmock/gmock.h>

#include "inference/translate.h"
#include "tests/models.h"

namespace revdarts {
namespace {

constexpr int64_t kSmallVocabulary = kFirstTextToken + 3;

class Beam : public testing::Test {
 protected:
  std::vector<Tokens> search(const Indices& sentences, int beam, const std::vector<int64_t>& caps,
                             double penalty = 1) const {
    DecodingSettings settings;
    settings.set_beam(beam);
    settings.set_length_penalty(penalty);
    return best_tokens(beam_search(*model_, {make_source_batch(pairs_.source, sentences, at::kCPU), caps, settings}));
  }

  Hypotheses nbest(int64_t sentence, const Tokens& shortlist) const {
    BeamRequest request{.source = make_source_batch(pairs_.source, Indices{sentence}, at::kCPU),
                        .max_lengths = {6},
                        .shortlist = shortlist};
    request.settings.set_beam(4);
    return beam_search(*model_, request).front();
  }

  // [target, time, vocabulary], by the full pass, which has no caches.
  Tensor log_probabilities(int64_t sentence, const std::vector<Tokens>& targets) const {
    Pairs pairs;
    for (const Tokens& target : targets) {
      pairs.source.append(pairs_.source[sentence]);
      pairs.target.append(target);
    }
    return logits_of(*model_, whole_batch(pairs)).log_softmax(-1);
  }

  Tokens greedy(int64_t sentence, int64_t cap) const {
    Tokens tokens;
    while (std::ssize(tokens) < cap) {
      const Token first = tokens.empty() ? kFirstTextToken : kEnd;
      const Token next = first + log_probabilities(sentence, {tokens})[0][-1].slice(0, first).argmax().item<Token>();
      if (next == kEnd) break;
      tokens.push_back(next);
    }
    return tokens;
  }

  Tokens exhaustive(int64_t sentence, int64_t cap, double penalty) const {
    std::vector<Tokens> all = {{}};
    for (size_t i = 0; std::ssize(all[i]) < cap; ++i) {
      for (Token token = kFirstTextToken; token < kSmallVocabulary; ++token) {
        Tokens longer = all[i];
        longer.push_back(token);
        all.push_back(longer);
      }
    }
    all.erase(all.begin());
    const Tensor table = log_probabilities(sentence, all);
    std::vector<double> scores;
    for (int64_t i = 0; i < std::ssize(all); ++i) {
      auto sum = table[i][std::ssize(all[i])][kEnd].item<double>();
      for (int64_t time = 0; time < std::ssize(all[i]); ++time) sum += table[i][time][all[i][time]].item<double>();
      scores.push_back(sum / std::pow(all[i].size() + 1, penalty));
    }
    return all[std::ranges::max_element(scores) - scores.begin()];
  }

  const Model& model() const { return *model_; }

 private:
  std::unique_ptr<Model> model_ = make_model(supernet_spec(tiny_config(), kSmallVocabulary), kFloat64);
  Pairs pairs_ = random_pairs(5, 9, {}, kSmallVocabulary);
};

TEST_F(Beam, OneIsGreedy) {
  for (int64_t i = 0; i < 5; ++i) EXPECT_EQ(search({i}, 1, {8}).front(), greedy(i, 8));
}

TEST_F(Beam, AWideOneIsExhaustive) {
  for (const double penalty : {0.0, 1.0, 2.0}) {
    for (int64_t i = 0; i < 3; ++i) EXPECT_EQ(search({i}, 200, {4}, penalty).front(), exhaustive(i, 4, penalty));
  }
}

TEST_F(Beam, ASentenceAloneEqualsItInABatch) {
  const std::vector<int64_t> caps = {2, 9, 5, 1, 7};
  const std::vector<Tokens> together = search({0, 1, 2, 3, 4}, 3, caps, 2);
  for (int64_t i = 0; i < 5; ++i) EXPECT_EQ(together[i], search({i}, 3, {caps[i]}, 2).front());
}

TEST_F(Beam, AModelThatNeverStopsEndsAtEachSentencesOwnCap) {
  for (const Parameter& parameter : model().weights().all()) {
    if (parameter.name == "embedding.down.bias") parameter.value.fill_(10);
    if (parameter.name == "embedding.table") parameter.value[kEnd].fill_(-10);
  }
  const std::vector<Tokens> results = search({0, 1}, 2, {3, 11});
  EXPECT_EQ(results[0].size(), 3);
  EXPECT_EQ(results[1].size(), 11);
}

TEST_F(Beam, TheNBestAreDistinctRankedAndScoredAsTheFullPassScoresThem) {
  const Hypotheses ranked = nbest(2, {});
  ASSERT_EQ(ranked.size(), 4);
  for (size_t i = 0; i < ranked.size(); ++i) {
    Tokens marked = ranked[i].tokens;
    marked.push_back(kEnd);
    const Tensor chosen =
        log_probabilities(2, {ranked[i].tokens})[0].gather(1, at::tensor(marked).to(at::kLong).unsqueeze(1));
    EXPECT_NEAR(ranked[i].score, chosen.mean().item<double>(), 1e-12);
    EXPECT_TRUE(i == 0 || (ranked[i].score <= ranked[i - 1].score && ranked[i].tokens != ranked[i - 1].tokens));
  }
}

TEST_F(Beam, AShortlistRestrictsTheTokensAndAFullOneChangesNothing) {
  EXPECT_EQ(best_tokens({nbest(2, {0, 1, 2, 3, 4, 5, 6})}), best_tokens({nbest(2, {})}));
  for (const Token only : {4, 6}) {
    for (const Hypothesis& found : nbest(2, {0, 1, 2, 3, only}))
      EXPECT_EQ(found.tokens, Tokens(found.tokens.size(), only));
  }
}

TEST(Shortlists, HoldFrequentTokensAndTheSourcesCompanions) {
  constexpr Token kWords = 2000;
  std::vector<std::string> words(kWords);
  std::ranges::generate(words, [number = 0]() mutable { return std::to_string(number++); });
  Corpus corpus{{DataSettings::WORDS, DataSettings::WORDS, "", words}};
  for (Token token = kFirstTextToken; token < kWords / 2; ++token) {
    corpus.train.source.append(Tokens{token});
    corpus.train.target.append(Tokens{token + (kWords / 2), kWords / 2});
  }
  const Tokens listed = Shortlist(corpus).for_sources(corpus.train.source, Indices{900});
  EXPECT_THAT(listed, testing::IsSupersetOf({kPadding, kUnknown, kBegin, kEnd, 904, 1000, 1904}));
  EXPECT_THAT(listed, testing::Not(testing::Contains(1905)));
  EXPECT_EQ(listed.size(), 512);
}

TEST_F(Beam, TheCapFollowsTheCorpus) {
  Pairs pairs;
  pairs.source.append(Tokens(10, kFirstTextToken));
  pairs.target.append(Tokens(60, kFirstTextToken));
  EXPECT_EQ(length_ratio(pairs), 5);
  EXPECT_EQ(length_ratio(random_pairs(10, 5)), 2);
}

}  // namespace
}  // namespace revdarts
