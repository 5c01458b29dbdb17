#include "support/settings.h"

#include "experiments/command_line.h"
#include "experiments/config.h"
#include "experiments/quantities.h"
#include "support/text_format.h"
#include "tests/files.h"

namespace revdarts {
namespace {

using testing::ElementsAre;

Config with(std::string_view path, std::string_view value) {
  Config config = default_config();
  set_path(config, path, value);
  return config;
}

TEST(Settings, PathsTakeValuesAsTyped) {
  EXPECT_EQ(with("search.training.rate", "1e-2").search().training().rate(), 0.01);
  EXPECT_EQ(with("space.pooling", "mean").space().pooling(), Architecture::MEAN);
  EXPECT_EQ(with("compute.device", "cuda:1").compute().device(), "cuda:1");
  EXPECT_THAT(with("space.encoder_ops", "ffn,glu").space().encoder_ops(), ElementsAre("ffn", "glu"));
}

TEST(Settings, MistakesNameTheNearestValidValue) {
  EXPECT_THAT([] { with("model.widht", "8"); }, fails_with("Did you mean model.width?"));
  EXPECT_THAT([] { with("dropout", "0"); }, fails_with("search.training.dropout", "retrain.training.dropout"));
  EXPECT_THAT([] { with("space.pooling", "mein"); }, fails_with("Did you mean MEAN?", "MAX"));
  EXPECT_THAT([] { with("model.width", "1.5"); }, fails_with("model.width takes a whole number"));
  EXPECT_THAT([] { with("model.width", "8 heads: 2"); }, fails_with("model.width takes a whole number"));
  EXPECT_THAT([] { parse_text<Config>("model {\n haeds: 2 }", "my.txtpb"); },
              fails_with("my.txtpb:2:", "Did you mean heads?"));
}

TEST(Settings, RangesAreChecked) {
  EXPECT_THAT([] { check_ranges(with("search.training.dropout", "1")); },
              fails_with("search.training.dropout", "0 to 0.95"));
  EXPECT_THAT([] { check_ranges(with("retrain.training.rate", "nan")); }, fails_with("retrain.training.rate"));
}

TEST(Settings, AListReplacesTheOneBelow) {
  Config config = default_config();
  overlay(config, parse_text<Config>(R"(space { encoder_ops: "ffn" } search { training { epochs: 2 } })", ""));
  EXPECT_THAT(config.space().encoder_ops(), ElementsAre("ffn"));
  EXPECT_EQ(config.space().decoder_ops_size(), 14);
  EXPECT_FALSE(config.search().training().has_steps());
  EXPECT_EQ(config.search().training().backprop(), TrainingSettings::RECONSTRUCT);
}

TEST(Settings, WritingOutDefaultsChangesNoValue) {
  Config config = default_config();
  make_explicit(config);
  EXPECT_TRUE(config.compute().has_device());
  EXPECT_EQ(describe_settings(parse_text<Config>(to_text(config), "")), describe_settings(default_config()));
}

TEST(Settings, AResumedRunMayOnlyGrowOrMove) {
  EXPECT_THAT(forbidden_changes(default_config(), with("search.training.steps", "1001")), ElementsAre());
  EXPECT_THAT(forbidden_changes(default_config(), with("compute.threads", "7")), ElementsAre());
  EXPECT_THAT(forbidden_changes(default_config(), with("search.training.steps", "999")),
              ElementsAre("search.training.steps: was 1000, now 999"));
  EXPECT_THAT(forbidden_changes(default_config(), with("seed", "2")), ElementsAre("seed: was 1, now 2"));
}

TEST(Settings, EveryPresetIsValid) {
  for (const auto& [name, text] : presets()) {
    Config config = default_config();
    apply_config(config, name);
    EXPECT_NO_THROW(check_config(config); space_of(config)) << name;
  }
}

TEST(Settings, TimesAndCountsHaveUnits) {
  EXPECT_EQ(parse_seconds("1.5h"), 5400);
  EXPECT_EQ(parse_seconds("90"), 90);
  EXPECT_EQ(parse_count("2.6M"), 2'600'000);
  EXPECT_THAT([] { parse_seconds("8 hours"); }, fails_with("8 hours"));
  EXPECT_THAT([] { parse_count("-1M"); }, fails_with("-1M"));
}

}  // namespace
}  // namespace revdarts
