#include "experiments/commands/commands.h"
#include "experiments/run_stage.h"
#include "experiments/stages.h"

namespace revdarts {
namespace {

void run_retrain(const Arguments& arguments) {
  const StopRequest stop(arguments.max_seconds());
  const Config config = arguments.config();
  if (arguments.has("width") && arguments.has("parameters")) throw UsageError("give --width or --parameters, not both");
  const std::filesystem::path out = arguments.get("out");
  const auto init = arguments.optional_path("init");
  const std::string genotype = init && !arguments.has("genotype") ? "" : arguments.get("genotype");
  const Corpus corpus = Corpus::load(arguments.get("data"));
  const Stage stage =
      with_teacher(plan_retraining(config, corpus, genotype, init), arguments.optional_path("teacher"), config, corpus);
  fail_if_interrupted(run_stage(stage, corpus, out, stop));
}

}  // namespace

Flag teacher_flag() {
  return {"teacher", "MODEL", "Learn from this model too, as the settings under `distillation` say"};
}

Command retrain_command() {
  return {
      .name = "retrain",
      .summary = "Train a genotype from fresh weights, or fine-tune a model",
      .example = "revdarts retrain --data corpus.h5 --genotype genotype.txtpb --out runs/model",
      .flags = {{"data", "FILE", "A corpus from `prepare`"},
                {"genotype", "G",
                 "A file from `export`, a run, a preset, or a baseline of about a searched model's size: transformer, "
                 "reformer or random"},
                {"init", "MODEL", "Start from this model, with its genotype and size"},
                teacher_flag(),
                {"out", "RUN", "The run's folder; the same command again resumes it"},
                {"width", "N", "", {"model.width"}},
                {"layers", "N", "", {"retrain.layers"}},
                {"parameters", "COUNT", "Choose the width that comes nearest to this size, such as 10M"}},
      .run = run_retrain,
      .on_ranks = true};
}

}  // namespace revdarts
