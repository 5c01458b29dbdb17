#include "experiments/stages.h"

#include "experiments/config.h"
#include "experiments/genotypes.h"
#include "retrain/depth_plan.h"
#include "retrain/retrain.h"
#include "retrain/sizing.h"
#include "search_spaces/genotype_file.h"
#include "search_spaces/space.h"
#include "supernet/suitability.h"
#include "support/settings.h"
#include "training/ranks.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

RandomKey key_of(const Config& config) { return RandomKey(config.seed()); }

void fill_in_size(Config& config, ModelSettings model, Depth depth) {
  overlay(model, config.model());
  *config.mutable_model() = model;
  RetrainSettings& retrain = *config.mutable_retrain();
  if (!retrain.has_decoder_layers() && !retrain.has_layers() && depth.decoder != depth.encoder)
    retrain.set_decoder_layers(depth.decoder);
  if (!retrain.has_layers()) retrain.set_layers(depth.encoder);
}

void hold_to_budget(const Architecture& genotype, const ModelSpec& spec) {
  const Budget& budget = genotype.budget();
  if (spec.SerializeAsString() != unroll_at_budget(genotype, spec.vocabulary_size()).SerializeAsString()) {
    log("retrain: the genotype's budget holds at width {} with {} + {} layers, not at this size",
        budget.model().width(), budget.encoder_layers(), budget.decoder_layers());
  } else if (const int64_t count = count_parameters(spec);
             budget.limit().has_parameters() && count > budget.limit().parameters()) {
    throw UsageError(
        "the genotype's budget is {} parameters, but with these operations and this vocabulary it has {}. Give a "
        "smaller --width, or delete the budget from its file",
        budget.limit().parameters(), count);
  }
}

// A model that is fine-tuned keeps its genotype and size. Whatever the user says of those must agree.
Architecture adopt(const StoredModel& init, const std::string& name, const std::string& genotype, const Corpus& corpus,
                   Config& config) {
  const Architecture& own = init.card.description.architecture();
  check_trained(init, name);
  if (!genotype.empty() &&
      genotype_checksum(find_genotype(genotype, fit_to_corpus(config, corpus))) != genotype_checksum(own)) {
    throw UsageError("{} has another genotype than {}. Leave --genotype out to fine-tune it", name, genotype);
  }
  const auto trained = parse_text<Config>(init.card.config, name);
  fill_in_size(config, trained.model(), depth_of(trained.retrain()));
  return own;
}

// A compressed model's nodes are its own, so the settings are held against those that it was built with.
bool has_size_of(const Stage& stage, const ModelCard& card) {
  const auto trained = parse_text<Config>(card.config, "the model's config");
  const auto built = [&](const Config& config) {
    return unroll(stage.architecture, config.model(), depth_of(config.retrain()), card.vocabulary.size())
        .SerializeAsString();
  };
  return built(stage.config) == built(trained);
}

void check_suits(const Stage& stage, const Corpus& corpus) {
  check_task(stage.architecture, "the genotype or space", corpus);
  check_covers(stage.spec, longest_padded_length(corpus.train));
}

}  // namespace

Config record_for(Config config, const std::string& command, const Corpus& corpus) {
  make_explicit(config);
  config.clear_data();
  config.clear_decoding();
  config.clear_scoring();
  config.clear_generation();
  config.clear_distillation();
  config.clear_compress();
  config.mutable_inputs()->set_command(command);
  config.mutable_inputs()->set_corpus(corpus.checksum());
  return config;
}

CostMeter cost_meter(const Config& config, int64_t vocabulary_size) {
  return {vocabulary_size, kernels::inference_path(config.compute()), config.decoding()};
}

Stage plan_search(Config config, const Corpus& corpus, const fs::path& out) {
  config = fit_to_corpus(config, corpus);
  Stage stage{record_for(config, "search", corpus), space_of(config)};
  const Architecture& space = stage.architecture;
  stage.config.clear_retrain();
  if (space.has_budget()) {
    stage.config.mutable_retrain()->set_layers(config.retrain().layers());
    stage.config.mutable_retrain()->set_decoder_layers(config.retrain().decoder_layers());
  }
  SearchSettings& settings = *stage.config.mutable_search();
  if (settings.order() == 2) stage.config.mutable_compute()->set_precision(ComputeSettings::FP32);
  check_searchable(space, config.model(), settings);
  const int64_t batches = split_for_search(corpus, settings, key_of(config)).weights.batches_per_epoch();
  settings.mutable_training()->set_steps(total_steps(settings.training(), batches));
  stage.spec = supernet_of(space, config.model(), settings, corpus.vocabulary.size());
  check_suits(stage, corpus);
  stage.costs.meter = cost_meter(config, corpus.vocabulary.size());
  if (!fs::exists(out / "checkpoint.h5")) {
    stage.costs.table = ranks::from_first<CostTable>([&] { return tabulate_costs(space, stage.costs.meter); });
  }
  return stage;
}

int64_t retraining_steps(const Config& config, const Corpus& corpus) {
  const TrainingSettings& settings = config.retrain().training();
  return total_steps(settings, retraining_batches(corpus, settings, key_of(config)).batches_per_epoch());
}

void fill_in_size(Config& config, const Budget& budget) {
  fill_in_size(config, budget.model(), {budget.encoder_layers(), budget.decoder_layers()});
}

Stage plan_retraining(Config config, const Corpus& corpus, const Architecture& genotype) {
  if (genotype.has_budget()) fill_in_size(config, genotype.budget());
  config = fit_to_corpus(config, corpus);
  const Depth depth = depth_of(config.retrain());
  const int64_t vocabulary = corpus.vocabulary.size();
  if (const int64_t parameters = config.retrain().parameters(); parameters > 0) {
    config.mutable_model()->set_width(width_for(parameters, genotype, config.model(), depth, vocabulary));
  }
  Stage stage{record_for(config, "retrain", corpus), genotype, unroll(genotype, config.model(), depth, vocabulary)};
  check_suits(stage, corpus);
  if (genotype.has_budget()) hold_to_budget(genotype, stage.spec);
  scale_for_skipping(stage.spec, config.retrain().depth());
  if (const ExitSettings& exits = config.retrain().exits(); exits.training() != ExitSettings::NONE)
    add_exits(stage.spec, genotype, exits.separate());
  stage.config.clear_search();
  stage.config.clear_space();
  stage.config.mutable_inputs()->set_genotype(genotype_checksum(genotype));
  stage.config.mutable_retrain()->mutable_training()->set_steps(retraining_steps(config, corpus));
  return stage;
}

Stage plan_retraining(const Config& config, const Corpus& corpus, const std::string& genotype,
                      const std::optional<fs::path>& init) {
  Config chosen = config;
  if (!init) {
    const Config fitted = fit_to_corpus(config, corpus);
    const Architecture found = find_genotype(genotype, fitted);
    if (is_baseline(genotype) && !config.model().has_width() && config.retrain().parameters() == 0) {
      const int64_t vocabulary = corpus.vocabulary.size();
      chosen.mutable_model()->set_width(width_for(count_parameters(typical_model(fitted, vocabulary)), found,
                                                  fitted.model(), depth_of(config.retrain()), vocabulary));
    }
    return plan_retraining(chosen, corpus, found);
  }

  const fs::path file = find_model(*init);
  const StoredModel start = StoredModel::load({file, kModelFormat}, {});
  check_vocabulary(start.card, init->string(), corpus.vocabulary);
  const Architecture own = adopt(start, init->string(), genotype, corpus, chosen);
  chosen.mutable_inputs()->set_init(model_checksum(*start.model));
  Stage stage = plan_retraining(chosen, corpus, own);
  stage.init = file;
  if (!has_size_of(stage, start.card)) {
    throw UsageError(
        "{} has another size than the settings ask for. Leave the width, layers, heads and embedding "
        "out to fine-tune it",
        init->string());
  }
  if (stage.spec.has_exits() && !start.card.description.spec().has_exits()) {
    throw UsageError("{} has no exits to fine-tune. Retrain its genotype with them, and give it as --teacher",
                     init->string());
  }
  stage.spec = start.card.description.spec();
  return stage;
}

Stage with_teacher(Stage stage, const std::optional<fs::path>& path, const Config& config, const Corpus& corpus) {
  if (!path) return stage;
  stage.teacher.emplace(*path, corpus, config);
  stage.config.mutable_inputs()->set_teacher(stage.teacher->checksum());
  *stage.config.mutable_distillation() = config.distillation();
  make_explicit(*stage.config.mutable_distillation());
  if (!watches_teacher(config.distillation()) && !config.distillation().sequences()) {
    throw UsageError("nothing would be learned from the teacher: every setting under distillation is off");
  }
  return stage;
}

}  // namespace revdarts
