#include "experiments/comparison/trial.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "experiments/config.h"
#include "experiments/genotypes.h"
#include "experiments/run_stage.h"
#include "inference/translate.h"
#include "retrain/sizing.h"
#include "search/choice.h"
#include "search_spaces/genotype_file.h"
#include "support/atomic_file.h"
#include "support/checksum.h"
#include "support/line_reader.h"
#include "support/text_format.h"
#include "training/loss.h"

namespace revdarts {

namespace fs = std::filesystem;

Trial::Trial(const Arm& arm, int repeat, const Corpus& corpus, std::string split, const fs::path& out)
    : arm_(&arm), corpus_(&corpus), split_(std::move(split)), config_(arm.config) {
  config_.set_seed(config_.seed() + repeat);
  folder_ = out / arm.folder_name() / fmt::format("seed-{}", config_.seed());
}

std::string Trial::name() const { return fmt::format("{}, seed {}", arm_->label(), config_.seed()); }

int64_t Trial::check() const {
  const bool searches = arm_->genotype == kFreshSearch;
  const int64_t for_search = searches ? check_memory(plan_search(config_, *corpus_, folder_ / "search"), *corpus_) : 0;
  const Architecture like = searches ? reference_genotype(space_of(config_)) : genotype();
  return std::max(for_search, check_memory(retraining(like), *corpus_));
}

Outcome Trial::run(const StopRequest& stop) const {
  if (arm_->genotype == kFreshSearch) {
    const fs::path search = folder_ / "search";
    if (run_stage(plan_search(config_, *corpus_, search), *corpus_, search, stop) == Outcome::kStopped) {
      return Outcome::kStopped;
    }
  }
  const Stage stage = retraining(genotype());
  const Outcome outcome = run_stage(stage, *corpus_, folder_ / "retrain", stop);
  if (outcome == Outcome::kStopped) return outcome;

  if (const fs::path file = folder_ / "genotype.txtpb"; outcome == Outcome::kFinished || !fs::exists(file)) {
    save_genotype(stage.architecture, file);
  }
  if (corpus_->is_text()) return outcome;
  const StoredModel stored = model();
  if (const fs::path file = translations(*stored.model); !fs::exists(file)) {
    const auto lines = translate(stored, corpus_->held_out(split_).source, config_.decoding());
    write_text(file, fmt::format("{}\n", fmt::join(lines, "\n")));
  }
  return outcome;
}

TrialResult Trial::result() const {
  const StoredModel stored = model();
  const ModelDescription& description = stored.card.description;
  double seconds = training_seconds({folder_ / "retrain" / "checkpoint.h5", kModelFormat});
  if (arm_->genotype == kFreshSearch) seconds += training_seconds({folder_ / "search" / "checkpoint.h5", kModelFormat});
  const Pairs& scored = corpus_->held_out(split_);
  return {.seed = config_.seed(),
          .parameters = stored.model->weights().count(),
          .body_parameters = body_parameters(description.spec()),
          .width = description.spec().width(),
          .steps = description.step(),
          .hours = seconds / 3600,
          .valid_loss = mean_loss(*stored.model, *corpus_, corpus_->valid, config_.retrain().training().slice_tokens()),
          .lines = corpus_->is_text() ? count_windows(*stored.model, scored)
                                      : count_lines(LineReader(translations(*stored.model)).remaining_sentences(),
                                                    scored.references, config_.scoring())};
}

Architecture Trial::genotype() const {
  if (arm_->genotype == kFreshSearch) return read_genotype(folder_ / "search");
  if (arm_->genotype != "random") return find_genotype(arm_->genotype, config_);
  const Architecture& space = arm_->space;
  // Times differ when they are measured again, and so might the draw.
  if (space.budget().limit().has_milliseconds() && fs::exists(folder_ / "retrain" / "checkpoint.h5")) {
    return read_genotype(folder_ / "retrain");
  }
  return narrow_space(space, draw(space, arm_->costs, genotype_key(config_)));
}

Stage Trial::retraining(Architecture genotype) const {
  Config sized = config_;
  if (genotype.has_budget()) fill_in_size(sized, genotype.budget());
  // The comparison sets the size, which is the budget's only if this genotype comes first.
  genotype.clear_budget();
  sized.mutable_retrain()->clear_parameters();
  *sized.mutable_model() =
      fit_body(arm_->body_parameters, genotype, sized.model(), depth_of(sized.retrain()), corpus_->vocabulary.size());
  return plan_retraining(sized, *corpus_, genotype);
}

StoredModel Trial::model() const {
  return StoredModel::load({folder_ / "retrain" / "model.h5", kModelFormat}, kernels::inference_path(config_.compute()),
                           config_.decoding().rounds());
}

// Its name tells what it was made with, so that another beam or a longer training makes it anew.
fs::path Trial::translations(const Model& model) const {
  return folder_ / fmt::format("{}-{:.8}.txt", split_,
                               Checksum().add(model_checksum(model)).add(to_text(config_.decoding())).hex());
}

}  // namespace revdarts
