#include "data/prepare.h"

#include <fmt/ranges.h>

#include <set>

#include "data/batches.h"
#include "tests/files.h"

namespace revdarts {
namespace {

using testing::ElementsAre;

class Prepare : public WithFolder {
 protected:
  CorpusRequest request(const std::string& source, const std::string& target) const {
    return {.train = {write("source", source), write("target", target)},
            .valid = {write("valid.source", "a cat\n"), write("valid.target", "eine Katze\n")}};
  }

  Corpus prepare(const CorpusRequest& what, const std::string& name) const {
    prepare_corpus(what, path(name));
    return Corpus::load(path(name));
  }
  Corpus prepare(const CorpusRequest& what) { return prepare(what, fmt::format("{}.h5", ++corpora_)); }

  static std::vector<std::string> decoded(const Corpus& corpus, const Pairs& pairs, Side side) {
    std::vector<std::string> lines(pairs.size());
    for (int64_t i = 0; i < pairs.size(); ++i) {
      lines[i] = corpus.vocabulary.decode(side, (side == Side::kSource ? pairs.source : pairs.target)[i]);
    }
    return lines;
  }

 private:
  int corpora_ = 0;
};

TEST_F(Prepare, ATinyCorpusGetsASmallerVocabularyThatSpellsItExactly) {
  prepare(request("a cat\u2026\nthe dog </s>\n", "eine Katze\uff0c\nder Hund\n"));
  const Corpus corpus = Corpus::load(path("1.h5"));
  EXPECT_LT(corpus.vocabulary.size(), 200);
  EXPECT_THAT(decoded(corpus, corpus.train, Side::kSource), ElementsAre("a cat\u2026", "the dog </s>"));
  EXPECT_THAT(decoded(corpus, corpus.train, Side::kTarget), ElementsAre("eine Katze\uff0c", "der Hund"));
  EXPECT_THAT(corpus.valid.references, ElementsAre("eine Katze"));
}

TEST_F(Prepare, EachSideHasItsOwnUnits) {
  for (const auto source : {DataSettings::BPE, DataSettings::CHARACTERS, DataSettings::WORDS}) {
    for (const auto target : {DataSettings::BPE, DataSettings::CHARACTERS, DataSettings::WORDS}) {
      CorpusRequest what = request("a caf\u00e9\n", "K AE </s>\n");
      what.settings.set_source_units(source);
      what.settings.set_target_units(target);
      const Corpus corpus = prepare(what);
      EXPECT_THAT(decoded(corpus, corpus.train, Side::kSource), ElementsAre("a caf\u00e9"));
      EXPECT_THAT(decoded(corpus, corpus.train, Side::kTarget), ElementsAre("K AE </s>"));
      EXPECT_THAT(corpus.train.target.tokens, testing::Each(testing::Ge(kFirstTextToken)));
      EXPECT_TRUE(source != DataSettings::CHARACTERS || corpus.train.source.length(0) == 6);
      EXPECT_TRUE(target != DataSettings::WORDS || corpus.train.target.length(0) == 3);
    }
  }
}

TEST_F(Prepare, AScriptWithMoreCharactersThanTheVocabularyStillWorks) {
  std::string line = std::string(20000, 'a') + "\n";
  for (int c = 0; c < 64; ++c) line.insert(0, {'\xE4', '\xB8', static_cast<char>(0x80 + c)});
  CorpusRequest what = request(line + "a\n", "b\nb\n");
  what.settings.set_vocabulary_size(40);
  EXPECT_LE(prepare(what).vocabulary.size(), 40);
}

TEST_F(Prepare, SavedFormsGiveTheCleanChecksum) {
  const std::string clean = prepare(request("a cat\nthe men\n", "eine Katze\ndie M\u00e4nner\n")).checksum();
  EXPECT_EQ(prepare(request("\uFEFFa cat\r\nthe\rmen\r\n\r\n", "eine\u2028Katze \ndie\tMa\u0308nner")).checksum(),
            clean);
  EXPECT_NE(prepare(request("the men\na cat\n", "eine Katze\ndie M\u00e4nner\n")).checksum(), clean);
}

TEST_F(Prepare, BothSidesOfABlankOrLongPairAreDropped) {
  CorpusRequest what = request("one\n\nthree\nfour 4 4\nfive\n", "1\n2\n \n4\n5\n");
  what.settings.set_source_units(DataSettings::WORDS);
  what.settings.set_target_units(DataSettings::WORDS);
  what.settings.set_max_length(2);
  const Corpus corpus = prepare(what);
  EXPECT_THAT(decoded(corpus, corpus.train, Side::kSource), ElementsAre("one", "five"));
  EXPECT_THAT(decoded(corpus, corpus.train, Side::kTarget), ElementsAre("1", "5"));
}

TEST_F(Prepare, UnequalLineCountsAreRefusedBeforeAnyWork) {
  EXPECT_THAT([&] { prepare(request("a\nb\nc\n", "a\nb\n")); }, fails_with("source has 3 lines", "target has 2"));
  EXPECT_THAT([&] { prepare(request("a\nb\n", "a\n\nb\n")); }, fails_with("source has 2 lines", "target has 3"));
  EXPECT_FALSE(std::filesystem::exists(path("1.h5")));
}

TEST_F(Prepare, NoCopyOfAHeldOutSentenceIsTrainedOn) {
  std::string text;
  for (int i = 0; i < 6000; ++i) text += fmt::format("line {}\n", i % 2000);
  CorpusRequest what = request(text, text);
  what.valid.clear();
  what.threads = 2;
  const Corpus corpus = prepare(what);
  EXPECT_EQ(corpus.valid.size(), 300);
  EXPECT_EQ(corpus.train.size(), 5700);
  const std::set held_out(corpus.valid.references.begin(), corpus.valid.references.end());
  for (const std::string& line : decoded(corpus, corpus.train, Side::kSource)) ASSERT_FALSE(held_out.contains(line));
  EXPECT_EQ(corpus.train.source.tokens, corpus.train.target.tokens);
}

TEST_F(Prepare, ACorpusThatIsWrittenInBlocksIsWhole) {
  std::string line;
  for (int i = 0; i < 250; ++i) line += static_cast<char>('a' + (i % 26));
  std::string sources;
  std::string targets;
  for (int i = 0; i < 9000; ++i) {
    sources += fmt::format("{}{}\n", i, line);
    targets += fmt::format("{}\n", i);
  }
  CorpusRequest what = request(sources, targets);
  what.settings.set_source_units(DataSettings::CHARACTERS);
  what.settings.set_target_units(DataSettings::CHARACTERS);
  const Corpus corpus = prepare(what);
  EXPECT_TRUE(fmt::format("{}\n", fmt::join(decoded(corpus, corpus.train, Side::kSource), "\n")) == sources);
  EXPECT_TRUE(fmt::format("{}\n", fmt::join(decoded(corpus, corpus.train, Side::kTarget), "\n")) == targets);
}

TEST_F(Prepare, AnExistingCorpusIsKeptOrRefused) {
  const std::string first = prepare(request("a\n", "b\n"), "c.h5").checksum();
  EXPECT_EQ(prepare(request("a\n", "b\n"), "c.h5").checksum(), first);
  EXPECT_THAT([&] { prepare_corpus(request("x\n", "b\n"), path("c.h5")); }, fails_with("train_text"));
  EXPECT_THAT([&] { prepare_corpus(request("a\n", "b\n"), path("source")); }, fails_with("not an HDF5 file"));
  EXPECT_EQ(Corpus::load(path("c.h5")).checksum(), first);
}

TEST(Batches, AnEpochHoldsEachPairOnceWithinTheBudget) {
  Pairs pairs;
  Indices all;
  for (int64_t i = 0; i < 500; ++i) {
    pairs.source.append(Tokens(1 + RandomKey().fold(i).below(12), kFirstTextToken));
    pairs.target.append(Tokens(i == 7 ? 300 : 1 + RandomKey().fold(-i).below(12), kFirstTextToken));
    all.push_back(i);
  }
  BatchSequence batches(pairs, all, 100, {});
  std::vector<Indices> orders(2);
  for (int64_t step = 0; step < 2 * batches.batches_per_epoch(); ++step) {
    const Indices batch = batches.at(step);
    for (const int64_t index : batch) {
      EXPECT_TRUE(batch.size() == 1 || padded_length(pairs, index) * std::ssize(batch) <= 100);
      orders[step / batches.batches_per_epoch()].push_back(index);
    }
    EXPECT_EQ(BatchSequence(pairs, all, 100, {}).at(step), batch);
  }
  EXPECT_NE(orders[0], orders[1]);
  for (Indices& order : orders) {
    std::ranges::sort(order);
    EXPECT_EQ(order, all);
  }
}

}  // namespace
}  // namespace revdarts
