#include "retrain/retrain.h"

#include <ATen/ops/zeros_like.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "inference/exit_tuning.h"
#include "inference/scores.h"
#include "inference/translate.h"
#include "retrain/compression/latent_weights.h"
#include "retrain/depth_plan.h"
#include "supernet/spec.h"
#include "support/text_format.h"
#include "training/ranks.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

constexpr const char* kSelection = "training/selection";
constexpr const char* kWeightSum = "training/weight_sum";
constexpr int64_t kScoredPairs = 500;

// A copy, as `translate` will run it.
std::unique_ptr<Model> for_translating(const ModelSpec& spec, const Model& trained) {
  kernels::Path path = trained.path();
  path.type = at::kFloat;
  auto model = std::make_unique<Model>(for_inference(spec, 0), path);
  model->allocate();
  model->weights().values().copy_(trained.weights().values());
  return model;
}

// Greedy, and on a few pairs: enough for a curve, at little cost.
void add_scores(const Run& run, Json& metrics) {
  const Pairs& valid = run.corpus->valid;
  Sentences sources;
  std::vector<std::string> references;
  const std::vector<int64_t> usable = run.corpus->usable(valid);
  for (const int64_t pair : usable | std::views::take(kScoredPairs)) {
    sources.append(valid.source[pair]);
    references.push_back(valid.references[pair]);
  }
  DecodingSettings greedy;
  greedy.set_beam(1);
  const std::unique_ptr<Model> model = for_translating(run.card.description.spec(), *run.model);
  const Translator translator(run.card, *model, greedy);
  const Scores scores = score(translator.best_lines(translator(sources)), references, suited_to({}, references));
  metrics.update({{"valid_bleu", scores.bleu}, {"valid_chrf", scores.chrf}, {"valid_exact", scores.exact}});
}

class Retraining final : public Trainee {
 public:
  Retraining(const Run& run, const RetrainSettings& settings, PruningSettings::Importance prune_by)
      : run_(&run),
        settings_(settings),
        batches_(retraining_batches(*run.corpus, run.settings, run.key)),
        latent_(run.model->weights(), run.settings.steps(), prune_by),
        learner_(*run.model, run.settings, run.distillation, latent_.values()),
        weight_sum_(at::zeros_like(run.model->weights().values())) {
    // Only the second half counts: a short run has few validations, and its early weights would spoil the mean.
    const int64_t span = settings.average() * validation_interval(run.settings, batches_.batches_per_epoch());
    state_.set_average_after_step(std::max(run.settings.steps() - span, run.settings.steps() / 2));
  }

  int64_t batches_per_epoch() const override { return batches_.batches_per_epoch(); }

  StepReport step(int64_t step) override {
    const Batch batch = make_batch(batches_.pairs(), batches_.at(step), run_->model->path().device);
    const auto from = [&](double first) { return static_cast<double>(step) >= in_steps(first, run_->settings); };
    const DepthSettings& depth = settings_.depth();
    const RandomKey key = run_->key.fold("depth").fold(step);
    const int exits = run_->model->exits().count();
    const StepReport report =
        learner_.update(batch, learning_rate(run_->settings, step), run_->key.fold("dropout").fold(step),
                        plan_depth(run_->card.description, depth, from(depth.skip_from()), key),
                        exits > 1 ? exit_passes(settings_.exits(), exits, from(settings_.exits().halting_from()), key)
                                  : std::vector<ExitPass>());
    latent_.settle(step + 1, learner_.optimizer().variance());
    return report;
  }

  void validated(int64_t steps_done, double loss, Json& metrics) override {
    if (!run_->corpus->is_text()) ranks::on_first([&] { add_scores(*run_, metrics); });
    if (loss < state_.best_loss() && latent_.are_pruned()) {
      state_.set_best_loss(loss);
      ranks::on_first([&] { save_model(best_path(), run_->card_at(steps_done), *run_->model); });
    }
    if (steps_done > state_.average_after_step()) {
      weight_sum_.add_(latent_.values());
      state_.set_average_count(state_.average_count() + 1);
    }
    if (steps_done == run_->settings.steps()) choose_model(metrics);
  }

  void save(Hdf5Writer& checkpoint) const override {
    learner_.save(checkpoint);
    latent_.save(checkpoint);
    checkpoint.put_text(kSelection, to_text(state_));
    if (state_.average_count() > 0) run_->model->weights().save(checkpoint, kWeightSum, weight_sum_);
  }

  void restore(const Hdf5Reader& checkpoint) override {
    learner_.restore(checkpoint);
    latent_.restore(checkpoint);
    const auto saved = parse_text<SelectionState>(checkpoint.get_text(kSelection), checkpoint.name());
    state_.set_best_loss(saved.best_loss());
    // An extended run has other last validations, so its average starts again.
    if (saved.average_after_step() != state_.average_after_step() || saved.average_count() == 0) return;
    state_.set_average_count(saved.average_count());
    run_->model->weights().load(checkpoint, kWeightSum, weight_sum_);
  }

 private:
  std::filesystem::path best_path() const { return run_->folder->path() / "best.h5"; }

  void choose_model(Json& metrics) const {
    ModelCard card = run_->card_at(run_->settings.steps());
    Model chosen(card.description.spec(), run_->model->path());
    chosen.allocate();
    assign_rounded(chosen.weights(), weight_sum_.div(state_.average_count()));
    const double averaged_loss = run_->validation_loss(chosen);
    const bool averaged_wins = averaged_loss < state_.best_loss();
    ranks::on_first([&] {
      save_model(run_->folder->path() / "averaged.h5", card, chosen);
      if (!averaged_wins) read_tensors({best_path(), kModelFormat}, chosen);
      if (chosen.exits().count() > 1) tune_exits(card, chosen);
      save_model(run_->folder->model(), card, chosen);
    });

    metrics["averaged_valid_loss"] = averaged_loss;
    metrics["model"] = averaged_wins ? "averaged" : "best";
    log("{}: validation loss {:.4f} at best, {:.4f} averaged; model.h5 is the {} one", run_->label, state_.best_loss(),
        averaged_loss, averaged_wins ? "averaged" : "best");
  }

  void tune_exits(ModelCard& card, const Model& trained) const {
    const std::unique_ptr<Model> model = for_translating(card.description.spec(), trained);
    const ExitSettings& exits = settings_.exits();
    const std::vector<Halting> tuned = tune_halting(card, *model, run_->corpus->valid, exits.max_loss(), exits.beam());
    card.description.mutable_halting()->Assign(tuned.begin(), tuned.end());
    log("{}: the default exit rule is {}: mean exit {:.2f}, validation BLEU {:.2f}", run_->label,
        Halting::Rule_Name(tuned[0].rule()), tuned[0].mean_exit(), tuned[0].bleu());
  }

  const Run* run_;
  RetrainSettings settings_;
  BatchSequence batches_;
  LatentWeights latent_;
  Learner learner_;
  Tensor weight_sum_;
  SelectionState state_;
};

}  // namespace

BatchSequence retraining_batches(const Corpus& corpus, const TrainingSettings& settings, RandomKey key) {
  return {corpus.train, corpus.usable(corpus.train), settings.batch_tokens(), key.fold("batches")};
}

Outcome retrain(const Run& run, const RetrainSettings& settings, const StopRequest& stop,
                PruningSettings::Importance prune_by) {
  Retraining trainee(run, settings, prune_by);
  return train(run, trainee, stop);
}

}  // namespace revdarts
