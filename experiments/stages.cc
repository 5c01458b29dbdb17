#include "experiments/stages.h"

#include "experiments/config.h"
#include "inference/translate.h"
#include "retrain/retrain.h"
#include "retrain/sizing.h"
#include "search/search.h"
#include "search_spaces/genotype_file.h"
#include "search_spaces/space.h"
#include "supernet/operations/registry.h"
#include "support/machine.h"
#include "support/settings.h"
#include "training/memory.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

RandomKey key_of(const Config& config) { return RandomKey(config.seed()); }

Config resolve(Config config, const std::string& command, const Corpus& corpus) {
  make_explicit(config);
  config.clear_data();
  config.clear_decoding();
  config.clear_scoring();
  config.mutable_inputs()->set_command(command);
  config.mutable_inputs()->set_corpus(corpus.checksum());
  return config;
}

bool is_baseline(const std::string& genotype) { return genotype == "transformer" || genotype == "random"; }

Architecture find_genotype(const std::string& name, const Config& config) {
  if (name == "transformer") return transformer_genotype();
  if (name == "random") return random_genotype(space_of(config), key_of(config).fold("genotype"));
  if (!fs::is_regular_file(name)) {
    throw Error("--genotype takes a file from `revdarts export`, transformer or random, and {} is none of them", name);
  }
  return load_genotype(name, operation_catalogue());
}

// A model that is fine-tuned keeps its genotype and size. Whatever the user says of those must agree.
Architecture adopt(const StoredModel& init, const std::string& name, const std::string& genotype, Config& config) {
  const Architecture& own = init.card.description.architecture();
  if (!init.model->mixtures().empty()) throw Error("{} is a supernet. Export its genotype, and retrain that", name);
  if (!genotype.empty() && genotype_checksum(find_genotype(genotype, config)) != genotype_checksum(own)) {
    throw UsageError("{} has another genotype than {}. Leave --genotype out to fine-tune it", name, genotype);
  }
  const auto trained = parse_text<Config>(init.card.config, name);
  ModelSettings model = trained.model();
  overlay(model, config.model());
  *config.mutable_model() = model;
  RetrainSettings& retrain = *config.mutable_retrain();
  if (!retrain.has_layers()) retrain.set_layers(trained.retrain().layers());
  if (!retrain.has_decoder_layers()) retrain.set_decoder_layers(trained.retrain().decoder_layers());
  return own;
}

int64_t largest_batch(const Corpus& corpus, const TrainingSettings& settings) {
  int64_t longest = 0;
  for (int64_t i = 0; i < corpus.train.size(); ++i) longest = std::max(longest, padded_length(corpus.train, i));
  return std::min<int64_t>(settings.batch_tokens(), longest * corpus.train.size());
}

const TrainingSettings& training_of(const Config& config) {
  return config.has_search() ? config.search().training() : config.retrain().training();
}

}  // namespace

Stage plan_search(const Config& config, const Corpus& corpus) {
  Stage stage{resolve(config, "search", corpus), space_of(config)};
  stage.config.clear_retrain();
  SearchSettings& settings = *stage.config.mutable_search();
  check_searchable(stage.architecture, config.model(), settings);
  const int64_t batches = split_for_search(corpus, settings, key_of(config)).weights.batches_per_epoch();
  settings.mutable_training()->set_steps(total_steps(settings.training(), batches));
  stage.spec =
      unroll(stage.architecture, config.model(), {settings.layers(), settings.layers()}, corpus.vocabulary.size());
  return stage;
}

int64_t retraining_steps(const Config& config, const Corpus& corpus) {
  const TrainingSettings& settings = config.retrain().training();
  return total_steps(settings, retraining_batches(corpus, settings, key_of(config)).batches_per_epoch());
}

Stage plan_retraining(const Config& config, const Corpus& corpus, const std::string& genotype,
                      const std::optional<fs::path>& init) {
  Config chosen = config;
  Stage stage;
  std::optional<StoredModel> start;
  if (init) {
    stage.init = find_model(*init);
    start = StoredModel::load({*stage.init, kModelFormat}, {});
    check_vocabulary(start->card, init->string(), corpus.vocabulary);
    stage.architecture = adopt(*start, init->string(), genotype, chosen);
    chosen.mutable_inputs()->set_init(model_checksum(*start->model));
  } else {
    stage.architecture = find_genotype(genotype, config);
  }

  const Depth depth = depth_of(chosen.retrain());
  const int64_t vocabulary = corpus.vocabulary.size();
  int64_t parameters = chosen.retrain().parameters();
  if (parameters == 0 && is_baseline(genotype) && !chosen.model().has_width()) {
    // The yardstick needs no valid heads, which do not change its size.
    ModelSettings yardstick = chosen.model();
    const Architecture reference = reference_genotype(space_of(config));
    yardstick.set_heads(1);
    yardstick.set_width(yardstick.width() / width_multiple(reference, 1) * width_multiple(reference, 1));
    parameters = count_parameters(unroll(reference, yardstick, depth, vocabulary));
  }
  if (parameters > 0) {
    chosen.mutable_model()->set_width(width_for(parameters, stage.architecture, chosen.model(), depth, vocabulary));
  }
  stage.spec = unroll(stage.architecture, chosen.model(), depth, vocabulary);
  if (start && stage.spec.SerializeAsString() != start->card.description.spec().SerializeAsString()) {
    throw UsageError(
        "{} has another size than the settings ask for. Leave the width, layers, heads and embedding "
        "out to fine-tune it",
        init.value_or("").string());
  }

  stage.config = resolve(chosen, "retrain", corpus);
  stage.config.clear_search();
  stage.config.clear_space();
  stage.config.mutable_inputs()->set_genotype(genotype_checksum(stage.architecture));
  stage.config.mutable_retrain()->mutable_training()->set_steps(retraining_steps(config, corpus));
  return stage;
}

int64_t check_memory(const Stage& stage, const Corpus& corpus) {
  const TrainingSettings& settings = training_of(stage.config);
  const Model model(stage.spec, kernels::training_path(stage.config.compute()));
  const MemoryEstimate memory = estimate_memory(model, settings, largest_batch(corpus, settings),
                                                stage.config.has_search() ? kSearchCopies : kRetrainCopies);
  check_fits(memory, kernels::memory_limit_bytes(model.path()), settings,
             stage.config.inputs().command() + ".training");
  return memory.total();
}

Outcome run_stage(const Stage& stage, const Corpus& corpus, const fs::path& out, const StopRequest& stop) {
  const Config& config = stage.config;
  const std::string& label = config.inputs().command();
  const int64_t memory = check_memory(stage, corpus);
  const RunFolder folder(out, config);
  Model model(stage.spec, kernels::training_path(config.compute()));
  log("{}: {} parameters at width {}; expected memory {} MiB; {}, {} threads", label, model.weights().count(),
      stage.spec.width(), memory / kMebibyte, model.path().description(), kernels::use_threads(config.compute()));

  const RandomKey key = key_of(config).fold(label);
  model.allocate();
  stage.init ? read_tensors({*stage.init, kModelFormat}, model) : model.initialize(key);
  ModelCard card{.vocabulary = corpus.vocabulary, .config = to_text(config)};
  *card.description.mutable_spec() = stage.spec;
  *card.description.mutable_architecture() = stage.architecture;
  card.description.set_length_ratio(length_ratio(corpus.train));

  const Run run{label, &corpus, &folder, &model, std::move(card), training_of(config), key};
  return config.has_search() ? search(run, config.search(), stop) : retrain(run, config.retrain(), stop);
}

}  // namespace revdarts
