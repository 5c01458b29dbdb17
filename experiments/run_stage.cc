#include "experiments/run_stage.h"

#include "inference/translate.h"
#include "retrain/retrain.h"
#include "support/machine.h"
#include "support/text_format.h"
#include "training/distillation.h"
#include "training/ranks.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

const TrainingSettings& training_of(const Config& config) {
  return config.has_search() ? config.search().training() : config.retrain().training();
}

}  // namespace

int64_t check_memory(const Stage& stage, const Corpus& corpus) {
  const Model model(stage.spec, kernels::training_path(stage.config.compute()));
  const int copies = stage.config.has_search() ? search_copies(stage.config.search()) : kRetrainCopies;
  const Workload held{.copies = copies, .teacher_bytes = stage.teacher ? stage.teacher->bytes() : 0};
  return check_memory(model, training_of(stage.config), held, corpus, stage.config.inputs().command() + ".training");
}

int64_t check_memory(const Model& model, const TrainingSettings& settings, Workload workload, const Corpus& corpus,
                     const std::string& section) {
  workload.length = longest_padded_length(corpus.train);
  workload.tokens = std::min<int64_t>(settings.batch_tokens(), workload.length * corpus.train.size()) / ranks::count();
  const MemoryEstimate memory = estimate_memory(model, settings, workload);
  check_fits(memory, kernels::memory_limit_bytes(model.path(), ranks::on_this_machine()), settings, section);
  return memory.total();
}

Outcome run_stage(const Stage& stage, const Corpus& corpus, const fs::path& out, const StopRequest& stop) {
  const Config& config = stage.config;
  const std::string& label = config.inputs().command();
  const RandomKey key = RandomKey(config.seed()).fold(label);
  const int64_t memory = check_memory(stage, corpus);
  Model model(stage.spec, kernels::training_path(config.compute()));
  ModelCard card{.vocabulary = corpus.vocabulary, .config = to_text(config)};
  *card.description.mutable_spec() = stage.spec;
  *card.description.mutable_architecture() = stage.architecture;
  card.description.set_training_length(longest_padded_length(corpus.train));
  if (!corpus.is_text()) card.description.set_length_ratio(length_ratio(corpus.train));
  std::optional<Distillation> distillation;
  if (stage.teacher && watches_teacher(config.distillation())) {
    distillation.emplace(stage.teacher->load(model.path()), model, card.description, config.distillation(), key);
  }

  const RunFolder folder(out, config);
  log("{}: {} parameters at width {}; expected memory {} MiB; {}, {} threads{}", label, model.weights().count(),
      stage.spec.width(), memory / kMebibyte, model.path().description(), kernels::use_threads(config.compute()),
      ranks::count() > 1 ? fmt::format(", on each of {} ranks", ranks::count()) : "");
  std::optional<Corpus> distilled;
  if (stage.teacher && config.distillation().sequences()) {
    distilled = stage.teacher->translate(corpus, out, stop);
    if (!distilled) return Outcome::kStopped;
  }
  model.allocate();
  stage.init ? read_tensors({*stage.init, kModelFormat}, model) : model.initialize(key);
  const Run run{label, distilled ? &*distilled : &corpus,      &folder, &model, std::move(card), training_of(config),
                key,   distillation ? &*distillation : nullptr};
  return config.has_search() ? search(run, config.search(), stage.costs, stop) : retrain(run, config.retrain(), stop);
}

}  // namespace revdarts
