#include "experiments/config.h"

#include <filesystem>
#include <ranges>

#include "data/batches.h"
#include "experiments/resources.h"
#include "inference/score_tokenizer.h"
#include "retrain/compression/methods.h"
#include "retrain/sizing.h"
#include "search_spaces/space.h"
#include "supernet/operations/registry.h"
#include "support/choices.h"
#include "support/line_reader.h"
#include "support/settings.h"

namespace revdarts {

const std::map<std::string, std::string>& presets() {
  static const std::map<std::string, std::string> all = resources_in("presets");
  return all;
}

const std::map<std::string, std::string>& genotype_presets() {
  static const std::map<std::string, std::string> all = resources_in("genotypes");
  return all;
}

Config default_config() { return parse_text<Config>(presets().at("default"), "the default preset"); }

void apply_config(Config& config, const std::string& file_or_preset) {
  const bool is_file = std::filesystem::exists(file_or_preset) && !std::filesystem::is_directory(file_or_preset);
  if (!is_file && !presets().contains(file_or_preset)) {
    const auto names = std::views::keys(presets());
    throw UsageError("--config {} is neither a file nor a preset. {}", file_or_preset,
                     suggest(file_or_preset, {names.begin(), names.end()}));
  }
  overlay(config,
          parse_text<Config>(is_file ? read_text(file_or_preset) : presets().at(file_or_preset), file_or_preset));
  config.clear_inputs();
}

void check_config(const Config& config) {
  check_ranges(config);
  check_compression(config.compress());
  score_tokenizer(config.scoring().tokenize());
  kernels::inference_path(config.compute());
  if (config.search().order() == 2 && config.compute().precision() == ComputeSettings::BF16) {
    throw UsageError("search.order=2 takes differences that bf16 cannot resolve. Use --precision auto or fp32");
  }
}

Config for_language_model(Config config) {
  config.mutable_space()->clear_encoder();
  config.mutable_space()->set_encoder_splits(0);
  for (TrainingSettings* training :
       {config.mutable_search()->mutable_training(), config.mutable_retrain()->mutable_training(),
        config.mutable_compress()->mutable_training()}) {
    if (!training->has_label_smoothing()) training->set_label_smoothing(0);
  }
  return config;
}

Config fit_to_corpus(Config config, const Corpus& corpus) {
  if (config.model().length() == 0) {
    config.mutable_model()->set_length(static_cast<int>(longest_padded_length(corpus.train)));
  }
  return corpus.is_text() ? for_language_model(config) : config;
}

Architecture space_of(const Config& config) {
  Architecture space = expand_space(config.space());
  validate_space(space, operation_catalogue(), "the search space");
  if (const Limit& limit = config.search().budget(); limit.cost_case() != Limit::COST_NOT_SET) {
    Budget& budget = *space.mutable_budget();
    *budget.mutable_limit() = limit;
    *budget.mutable_model() = config.model();
    budget.set_encoder_layers(depth_of(config.retrain()).encoder);
    budget.set_decoder_layers(depth_of(config.retrain()).decoder);
    make_explicit(budget);
  }
  return space;
}

}  // namespace revdarts
