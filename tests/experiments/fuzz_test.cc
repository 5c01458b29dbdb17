// Whatever a parser is given, it takes it or throws an Error. Run it under the sanitizers too.
#include <ranges>

#include "data/prepare.h"
#include "experiments/command_line.h"
#include "experiments/quantities.h"
#include "inference/scores.h"
#include "inference/translate.h"
#include "search_spaces/drawing.h"
#include "search_spaces/genotype_file.h"
#include "supernet/operations/registry.h"
#include "support/line_reader.h"
#include "tests/draws.h"
#include "tests/files.h"
#include "tests/models.h"

namespace revdarts {
namespace {

using Strings = std::vector<std::string>;

// One whole word or number becomes another: the text then still parses, and what checks its meaning gets work.
void replace_word(std::string& text, size_t at, Draws& draws) {
  constexpr std::string_view kDigits = "0123456789.-";
  if (const size_t start = text.find_first_of(kDigits, at); draws.from(0, 3) > 0 && start != std::string::npos) {
    text.replace(
        start, text.find_first_not_of(kDigits, start) - start,
        draws.among<std::string>({"0", "1", "2", "3", "5", "-1", "64", "65536", "2147483647", "1e308", "nan"}));
  } else if (const size_t name = text.find("op: \"", at); name != std::string::npos) {
    text.replace(name + 5, text.find('"', name + 5) - name - 5, draws.among(operation_catalogue()).name);
  }
}

std::string mutated(std::string text, Draws& draws) {
  const Strings pieces = {"\n", "\r", " ",    "{",    "}",      "\"",     ".",      ",",     "=",
                          "[",  "#",  "\xC3", "\xFF", "\uFEFF", "\u2028", "\u0308", "&amp;", {'\0'}};
  for (int edits = draws.from(1, 3); edits > 0; --edits) {
    const size_t at = draws.from(0, std::ssize(text));
    const size_t line = std::min(text.size(), text.find('\n', at));
    const size_t line_size = text.find('\n', line + 1) - line;
    switch (draws.from(0, 7)) {
      case 0:
        text.insert(at, draws.among(pieces));
        break;
      case 1:
        text.erase(at, draws.from(1, 8));
        break;
      case 2:
        text.erase(line, line_size);
        break;
      case 3:
        text.insert(line, text.substr(line, line_size));
        break;
      default:
        replace_word(text, at, draws);
    }
  }
  return text;
}

class Fuzz : public WithFolder {
 protected:
  // Some of the mutations must be taken and some refused, or they are not testing much.
  static void fuzz(int count, const Strings& samples, const std::function<void(const std::string&)>& parse) {
    int refused = 0;
    for (int seed = 0; seed < cases(count); ++seed) {
      Draws draws(seed);
      const std::string text = mutated(draws.among(samples), draws);
      try {
        parse(text);
      } catch (const Error&) {
        ++refused;
      } catch (const std::exception& error) {
        FAIL() << "seed " << seed << ": " << error.what() << "\n" << text;
      }
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, cases(count));
  }
};

TEST_F(Fuzz, Lines) {
  fuzz(2000, {"A cat, 3.5 &lt; 4-5.\nM\u00e4nner\t\u65e5\u672c\u3002\r\n\n<skipped> end\n"},
       [&](const std::string& text) {
         const Strings lines = LineReader(write("text", text)).remaining_sentences();
         ASSERT_TRUE(is_utf8(text));
         ASSERT_EQ(lines.size(), std::ranges::count(text, '\n') + (text.ends_with('\n') ? 0 : 1));
         for (const std::string& line : lines) ASSERT_EQ(normalize(normalize(line)), normalize(line));
         for (const char* tokenizer : {"13a", "zh", "char", "none"}) {
           ScoringSettings settings;
           settings.set_tokenize(tokenizer);
           ASSERT_EQ(score(lines, lines, settings).exact, 100);
         }
       });
}

TEST_F(Fuzz, Quantities) {
  fuzz(1000, {"2.6M", "1e3", "800KB"}, [](const std::string& text) { ASSERT_GT(parse_bytes(text), 0); });
  fuzz(1000, {"2.6M", "1e3"}, [](const std::string& text) { ASSERT_GT(parse_count(text), 0); });
  fuzz(1000, {"1.5h", "90"}, [](const std::string& text) { ASSERT_GT(parse_seconds(text), 0); });
}

void build_supernet(const Config& config) {
  check_config(config);
  const Architecture space = space_of(config);
  check_searchable(space, config.model(), config.search());
  ASSERT_GT(count_parameters(supernet_of(space, config.model(), config.search(), kVocabulary)), 0);
}

TEST_F(Fuzz, Configs) {
  const auto texts = std::views::values(presets());
  fuzz(600, {texts.begin(), texts.end()}, [](const std::string& text) { build_supernet(tiny_config(text)); });
  fuzz(600,
       {"model.heads=2", "space.encoder_ops=ffn,conv3", "space.norm=post", "search.training.rate=0.1", "model.length=9",
        R"(space.decoder=layer { node { op: "ffn" } node { } node { op: "cross_attention" } })"},
       [](const std::string& text) {
         Config config = tiny_config();
         const auto [path, value] = split_assignment(text, "set");
         set_path(config, path, value);
         build_supernet(config);
       });
}

TEST_F(Fuzz, Genotypes) {
  const auto sample = parse_text<Architecture>(kMixedGenotype + std::string("budget { model { width: 24 } }"), "test");
  for (const auto& [name, form] : {std::pair{"g.txtpb", genotype_text(sample)}, {"g.json", genotype_json(sample)}}) {
    fuzz(1000, {form}, [name](const std::string& text) {
      const Architecture genotype = parse_genotype(text, name, operation_catalogue());
      ASSERT_EQ(genotype_checksum(parse_genotype(genotype_text(genotype), "g.txtpb", operation_catalogue())),
                genotype_checksum(genotype));
      ASSERT_FALSE(draw_svg(genotype).empty());
      ASSERT_GT(count_parameters(unroll_at_budget(genotype, kVocabulary)), 0);
    });
  }
}

// As from someone who has mended the checksums.
TEST_F(Fuzz, ModelDescriptions) {
  ModelDescription description = with_exits(describe_genotype(kMixedGenotype, {2, 2}, "model { length: 200 }"));
  overlay(description, parse_text<ModelDescription>(
                           "length_ratio: 1 training_length: 9 halting { rule: GEOMETRIC threshold: 0.5 }", "test"));
  const StoredModel original = make_stored(description, kTuned);
  Sentences sources;
  sources.append(random_tokens(3, {}));
  fuzz(400, {to_text(description)}, [&](const std::string& text) {
    ModelCard card = original.card;
    parse_text(text, "test", card.description);
    save_model(path("model.h5"), card, *original.model);
    const StoredModel stored = StoredModel::load({path("model.h5"), kModelFormat}, kTuned);
    DecodingSettings settings;
    settings.set_max_length(4);
    if (!stored.model->is_language_model()) {
      ASSERT_EQ(translate(stored, sources, settings).size(), 1);
    }
  });
}

TEST_F(Fuzz, AFlippedBitInACorpusIsRefusedOrHarmless) {
  const TextFiles text = {write("source", "a cat\nthe dog\n"), write("target", "eine Katze\nder Hund\n")};
  prepare_corpus({.train = text, .valid = text}, path("whole.h5"));
  const Corpus whole = Corpus::load(path("whole.h5"));
  std::ifstream file(path("whole.h5"), std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  for (int seed = 0; seed < cases(400); ++seed) {
    Draws draws(seed);
    std::string damaged = bytes;
    const int place = draws.from(0, std::ssize(bytes) - 1);
    damaged[place] = static_cast<char>(damaged[place] ^ (1 << draws.from(0, 7)));
    try {
      const Corpus loaded = Corpus::load(write("damaged.h5", damaged));
      ASSERT_EQ(loaded.checksum(), whole.checksum()) << place;
      ASSERT_EQ(loaded.valid.references, whole.valid.references) << place;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::HasSubstr("damaged.h5"));
    }
  }
}

}  // namespace
}  // namespace revdarts
