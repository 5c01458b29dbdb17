#include "retrain/sizing.h"

#include "experiments/genotypes.h"
#include "tests/files.h"
#include "tests/models.h"

namespace revdarts {
namespace {

TEST(Sizing, TheTransformerHasThePublishedTinySize) {
  const ModelSettings settings = tiny_config("model { width: 128 embedding: 128 heads: 4 ffn_ratio: 2 }").model();
  // By hand: attention is 4 * 129 * 128, an FFN 129 * 256 + 257 * 128, and a norm 256.
  const int64_t expected = (12 * 66'048) + (8 * 65'920) + (22 * 256) + (10'000 * 128);
  EXPECT_EQ(count_parameters(unroll(transformer_genotype(), settings, {4, 4}, 10'000)), expected);
}

TEST(Sizing, NoValidWidthComesNearer) {
  for (const Architecture& genotype : {transformer_genotype(), random_genotype(space_of(default_config()), {})}) {
    ModelSettings settings;
    const int step = width_multiple(genotype, settings.heads());
    for (const int64_t target : {2'000'000, 10'000'000, 65'000'000}) {
      const int width = width_for(target, genotype, settings, {4, 2}, 8000);
      const auto miss = [&](int at) {
        settings.set_width(at);
        return std::abs(count_parameters(unroll(genotype, settings, {4, 2}, 8000)) - target);
      };
      EXPECT_LE(miss(width), std::min(miss(width - step), miss(width + step)));
    }
  }
}

TEST(Sizing, AnyGenotypesCanBeMadeEqualWithinFivePercent) {
  for (const int64_t target : {400'000, 1'330'000, 20'000'000}) {
    std::vector<int64_t> sizes;
    for (int seed = 0; seed < 12; ++seed) {
      const Architecture genotype =
          seed == 0 ? transformer_genotype() : random_genotype(space_of(default_config()), RandomKey(seed));
      const ModelSpec spec = unroll(genotype, fit_body(target, genotype, {}, {4, 4}, 8000), {4, 4}, 8000);
      sizes.push_back(count_parameters(spec) - (int64_t{8000} * 128));
    }
    sizes.push_back(target);
    EXPECT_LE(std::ranges::max(sizes), 1.05 * std::ranges::min(sizes));
  }
}

TEST(Sizing, AGenotypeWithLittleToScaleReachesAnySize) {
  const Architecture genotype = fix_choices(space_of(default_config()), [](NodePlace) { return "conv11"; });
  for (int64_t target = 500'000; target < 1'500'000; target += 50'000) {
    const ModelSpec spec = unroll(genotype, fit_body(target, genotype, {}, {4, 4}, 8000), {4, 4}, 8000);
    EXPECT_NEAR(body_parameters(spec), target, kSizeTolerance * target);
  }
}

TEST(Sizing, ThePapersPresetsHaveItsSizes) {
  for (const auto& [preset, size] :
       {std::pair{"paper-small", 10e6}, {"paper-medium", 30e6}, {"paper-base", 65e6}, {"paper-big", 215e6}}) {
    Config config = default_config();
    apply_config(config, preset);
    EXPECT_NEAR(count_parameters(typical_model(config, config.data().vocabulary_size())), size, 0.07 * size) << preset;
  }
}

TEST(Sizing, ASizeBelowTheTableIsRefused) {
  EXPECT_THAT([] { width_for(1000, transformer_genotype(), {}, {4, 4}, 8000); },
              fails_with("1024000", "model.embedding"));
}

TEST(Sizing, ALanguageModelWithNothingToScaleStillFits) {
  const auto genotype =
      parse_text<Architecture>(R"(backbone: TWO_STREAM decoder { layer { node { op: "conv5" } } })", "test");
  for (int64_t parameters = 200'000; parameters < 300'000; parameters += 7'000) {
    const ModelSpec spec = unroll(genotype, fit_body(parameters, genotype, {}, {4, 4}, 100), {4, 4}, 100);
    EXPECT_NEAR(static_cast<double>(body_parameters(spec)) / static_cast<double>(parameters), 1, kSizeTolerance);
  }
}

}  // namespace
}  // namespace revdarts
