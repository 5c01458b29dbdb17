#include <iostream>
#include <nlohmann/json.hpp>

#include "experiments/commands/commands.h"
#include "experiments/compression.h"
#include "experiments/config.h"
#include "experiments/evaluation.h"
#include "experiments/quantities.h"
#include "experiments/stages.h"
#include "retrain/compression/methods.h"
#include "supernet/suitability.h"
#include "training/loss.h"
#include "training/ranks.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

Config config_of(const Arguments& arguments) {
  Config base = default_config();
  if (arguments.has("gpkd")) apply_config(base, "gpkd");
  Config config = arguments.config(base);
  CompressSettings& settings = *config.mutable_compress();
  if (arguments.has("int8") && arguments.has("int4")) throw UsageError("give --int8 or --int4, not both");
  if (arguments.has("int8") || arguments.has("int4")) settings.set_bits(arguments.has("int8") ? 8 : 4);
  if (arguments.has("target-size")) settings.set_target_bytes(parse_bytes(arguments.get("target-size")));
  if (arguments.has("gpkd") && (arguments.has("genotype") || settings.layers() + settings.decoder_layers() == 0)) {
    throw UsageError(
        "--gpkd cuts its student out of the model. Give it --layers or --decoder-layers, and no --genotype");
  }
  if (arguments.has("genotype")) {
    if (arguments.has("width") && arguments.has("parameters"))
      throw UsageError("give --width or --parameters, not both");
    if (settings.layers() > 0) config.mutable_retrain()->set_layers(settings.layers());
    if (settings.decoder_layers() > 0) config.mutable_retrain()->set_decoder_layers(settings.decoder_layers());
    settings.clear_layers();
    settings.clear_decoder_layers();
    return config;
  }
  if (arguments.has("width") || arguments.has("parameters"))
    throw UsageError("--width and --parameters are for a new student, which needs --genotype");
  if (changes_structure(settings) || settings.target_bytes() > 0) return config;
  if (settings.bits() + settings.embedding_bits() == 0) {
    throw UsageError(
        "compress needs a method, such as --int8, --prune 0.5 or --target-size 1MB. See `revdarts compress --help`");
  }
  // Rounding needs no training, but whoever gives steps or a teacher expects it.
  if (settings.tune() == CompressSettings::AUTO && (arguments.has("steps") || arguments.has("teacher"))) {
    settings.set_tune(CompressSettings::ALWAYS);
  }
  return config;
}

// Size, speed and score on the validation pairs.
Json measure(const fs::path& path, Corpus corpus, const Config& config) {
  const StoredModel stored = load_for_inference(path, config);
  corpus = corpus_for(stored.card, path.string(), std::move(corpus));
  const Pairs& pairs = corpus.held_out("valid");
  Json facts = {{"bytes", fs::file_size(find_model(path))}, {"parameters", stored.model->weights().count()}};
  const double loss = mean_loss(*stored.model, corpus, pairs, TrainingSettings().batch_tokens());
  if (corpus.is_text()) {
    const Stopwatch clock;
    const double bits = total(count_windows(*stored.model, pairs)).bits_per_character();
    facts.update({{"characters_per_second", static_cast<double>(pairs.characters) / clock.seconds()},
                  {"bits_per_character", bits}});
  } else {
    const Scores scores = evaluate_pairs(stored, pairs, config).scores;
    facts.update({{"sentences_per_second", evaluate_pairs(stored, pairs, config).sentences_per_second},
                  {"bleu", scores.bleu},
                  {"chrf", scores.chrf},
                  {"exact", scores.exact}});
  }
  facts["valid_loss"] = loss;
  return facts;
}

void print_change(const Json& before, const Json& after) {
  const auto text = [](const Json& value) {
    return value.is_number_float() ? fmt::format("{:.3f}", value.get<double>()) : value.dump();
  };
  std::cout << fmt::format("{:<22}{:>12}{:>12}{:>10}\n", "", "before", "after", "change");
  for (const auto& [name, value] : before.items()) {
    const auto was = value.get<double>();
    const auto now = after[name].get<double>();
    const bool is_score = value.is_number_float() && !name.ends_with("per_second");
    std::cout << fmt::format("{:<22}{:>12}{:>12}{:>10}\n", name, text(value), text(after[name]),
                             is_score ? fmt::format("{:+.3f}", now - was) : fmt::format("x{:.3f}", now / was));
  }
}

void run_compress(const Arguments& arguments) {
  const StopRequest stop(arguments.max_seconds());
  const fs::path model = arguments.operand();
  const fs::path out = arguments.get("out");
  const CompressionRequest request{model, arguments.optional_path("teacher").value_or(model),
                                   arguments.has("genotype") ? std::optional(arguments.get("genotype")) : std::nullopt,
                                   config_of(arguments)};
  Corpus corpus = Corpus::load(arguments.get("data"));
  const ModelCard card = ModelCard::load({find_model(model), kModelFormat});
  const Outcome outcome = compress(request, corpus_for(card, model.string(), corpus), out, stop);
  if (outcome == Outcome::kStopped) return fail_if_interrupted(outcome);
  if (!ranks::leave()) return;

  corpus.train = {.characters = corpus.train.characters};
  const Json before = measure(model, corpus, request.config);
  const Json after = measure(out, corpus, request.config);
  arguments.has("json") ? void(std::cout << Json{{"before", before}, {"after", after}} << '\n')
                        : print_change(before, after);
}

}  // namespace

Command compress_command() {
  std::vector<Flag> flags = {
      {"data", "FILE", "A corpus with the model's vocabulary"},
      {"out", "RUN", "The run's folder; the same command again resumes it"},
      {"int8", "", "Store matrices in 8 bits, and multiply in integers"},
      {"int4", "", "Store matrices in 4 bits, and multiply in integers"},
      {"embedding-bits", "32|8|4", "Set the embedding table's precision apart", {"compress.embedding_bits"}},
      {"prune", "SHARE", "", {"compress.prune.weights"}},
      {"prune-by", "magnitude|gradient", "", {"compress.prune.by"}},
      {"prune-heads", "SHARE", "", {"compress.prune.heads"}},
      {"prune-channels", "SHARE", "", {"compress.prune.channels"}},
      {"prune-nodes", "SHARE", "", {"compress.prune.nodes"}},
      {"layers", "N", "", {"compress.layers"}},
      {"decoder-layers", "N", "", {"compress.decoder_layers"}},
      {"gpkd", "", "With --layers: keep random blocks, and train them on the model's translations"},
      {"share", "", "", {"compress.share"}},
      {"rank", "N", "", {"compress.rank"}},
      {"vocabulary-size", "N", "", {"compress.vocabulary_size"}},
      {"local-layers", "N", "", {"compress.local_layers"}},
      {"target-size", "SIZE",
       "Choose how far to compress each part, so that the file takes at most 800KB, 2MB or the like"},
      {"tune", "auto|always|never", "", {"compress.tune"}},
      {"teacher", "MODEL", "Tune under this model, and not under the one that is compressed"},
      {"genotype", "G", "First distil the model into a new student of this genotype"},
      {"width", "N", "Of that student", {"model.width"}},
      {"parameters", "COUNT", "Of that student, in place of its width"},
      {"beam", "N", "For the scores", {"decoding.beam"}}};
  std::ranges::copy(scoring_flags(), std::back_inserter(flags));
  return {.name = "compress",
          .summary = "Make a trained model smaller and faster",
          .example = "revdarts compress runs/model --data corpus.h5 --int8 --out runs/int8",
          .operand = "MODEL",
          .flags = flags,
          .run = run_compress,
          .on_ranks = true};
}

}  // namespace revdarts
