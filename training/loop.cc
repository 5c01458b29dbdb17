#include "training/loop.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "support/machine.h"
#include "support/text_format.h"
#include "training/events.h"
#include "training/loss.h"
#include "training/ranks.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

constexpr const char* kLoopState = "training/loop";

LoopState read_state(const Hdf5Reader& checkpoint) {
  return parse_text<LoopState>(checkpoint.get_text(kLoopState), checkpoint.name());
}

class Loop {
 public:
  Loop(const Run& run, Trainee& trainee) : run_(&run), trainee_(&trainee), state_(restore()) {
    state_.set_total_steps(run.settings.steps());
    if (!ranks::is_first()) return;
    metrics_.emplace(run.folder->metrics(), state_.metrics_bytes());
    events_.emplace(run.folder->metrics(), run.card.description.architecture());
  }

  Outcome run(const StopRequest& stop) {
    const int64_t total = state_.total_steps();
    if (done_ == total) {
      log("{}: {} has finished already", run_->label, run_->folder->path().string());
      return Outcome::kWasFinished;
    }
    done_ == 0 ? save() : log("{}: resuming at step {} of {}", run_->label, done_, total);
    if (!run_until(total - 1, stop)) {
      log("{}: stopped at step {} of {}. The same command resumes it", run_->label, done_, total);
      return Outcome::kStopped;
    }
    // What follows the last step may take minutes, so it runs from a checkpoint, and a signal ends it at once.
    advance();
    save();
    return Outcome::kFinished;
  }

  int64_t done() const { return done_; }

 private:
  // Saves there, or where it is stopped. However short the time limit, it makes one step.
  bool run_until(int64_t last, const StopRequest& stop) {
    const SignalsAsStopRequests signals;
    Progress progress(run_->label, done_, state_.total_steps());
    while (done_ < last) {
      const StepReport report = advance();
      progress.update(done_, fmt::format("loss {:.3f}", report.loss_sum / static_cast<double>(report.tokens)));
      const bool saves = done_ == last || ranks::any(since_saved_.seconds() >= run_->settings.checkpoint_seconds());
      if (saves) save();
      if (!stop.due()) continue;
      if (!saves) save();
      return false;
    }
    return true;
  }

  LoopState restore() {
    if (!std::filesystem::exists(run_->folder->checkpoint())) return {};
    const Hdf5Reader checkpoint(run_->folder->checkpoint(), kModelFormat);
    read_tensors(checkpoint, *run_->model);
    trainee_->restore(checkpoint);
    done_ = ModelCard::load(checkpoint).description.step();
    return read_state(checkpoint);
  }

  void save() {
    if (ranks::count() > 1) check_ranks_agree();
    ranks::on_first([&] {
      if (metrics_) state_.set_metrics_bytes(metrics_->sync());
      write_hdf5(run_->folder->checkpoint(), kModelFormat, [&](Hdf5Writer& file) {
        write_model(file, run_->card_at(done_), *run_->model);
        file.put_text(kLoopState, to_text(state_));
        trainee_->save(file);
      });
    });
    since_saved_ = {};
  }

  void check_ranks_agree() const {
    const std::vector<std::string> checksums = ranks::gather(model_checksum(*run_->model));
    if (std::ranges::count(checksums, checksums.front()) == ranks::count()) return;
    throw Error("the ranks' weights differ at step {}. Run them on one kind of processor, with equal threads", done_);
  }

  StepReport advance() {
    const Stopwatch clock;
    const StepReport report = trainee_->step(done_);
    if (++done_ == 1) state_.set_first_loss(report.loss_sum / static_cast<double>(report.tokens));
    state_.set_loss_sum(state_.loss_sum() + report.loss_sum);
    state_.set_tokens(state_.tokens() + report.tokens);
    state_.set_step_seconds(state_.step_seconds() + clock.seconds());

    const auto due = [&](int64_t interval) { return done_ % interval == 0 || done_ == state_.total_steps(); };
    const bool validates = due(validation_interval(run_->settings, trainee_->batches_per_epoch()));
    if (validates || due(run_->settings.log_every())) {
      Json line = training_metrics(report);
      if (validates) validate(line);
      line["seconds"] = state_.seconds() + clock.seconds();
      if (metrics_) metrics_->append(line);
      if (events_) events_->append(line);
    }
    state_.set_seconds(state_.seconds() + clock.seconds());
    return report;
  }

  Json training_metrics(const StepReport& report) {
    const auto tokens = static_cast<double>(state_.tokens());
    Json line = {{"step", done_},
                 {"loss", state_.loss_sum() / tokens},
                 {"rate", report.rate},
                 {"gradient_norm", report.gradient_norm},
                 {"tokens_per_second", std::lround(tokens / state_.step_seconds())},
                 {"resident_mib", resident_bytes() / kMebibyte}};
    state_.clear_loss_sum();
    state_.clear_tokens();
    state_.clear_step_seconds();
    return line;
  }

  void validate(Json& line) {
    const double loss = run_->validation_loss(*run_->model);
    if (!std::isfinite(loss)) throw reversible::Divergence("the validation loss is not finite");
    // Overfitting raises the first of these losses alone, and a new term of the loss the second.
    const double guessing = std::log(static_cast<double>(run_->card.vocabulary.size()));
    if (loss > 2 * guessing && line["loss"] > 2 * state_.first_loss()) {
      throw reversible::Divergence("the validation loss is {:.1f}, where guessing gives {:.1f}", loss, guessing);
    }
    line["valid_loss"] = loss;
    log("{}: step {}, validation loss {:.4f}", run_->label, done_, loss);
    trainee_->validated(done_, loss, line);
  }

  const Run* run_;
  Trainee* trainee_;
  int64_t done_ = 0;
  LoopState state_;
  std::optional<MetricsFile> metrics_;  // these two are the first rank's
  std::optional<EventFile> events_;
  Stopwatch since_saved_;
};

}  // namespace

ModelCard Run::card_at(int64_t step) const {
  ModelCard result = card;
  result.description.set_step(step);
  return result;
}

double Run::validation_loss(const Model& candidate) const {
  return mean_loss(candidate, *corpus, corpus->valid, tokens_at_once(settings));
}

Outcome train(const Run& run, Trainee& trainee, const StopRequest& stop) {
  Loop loop(run, trainee);
  try {
    return loop.run(stop);
  } catch (const reversible::Divergence& divergence) {
    throw Error(
        "{0} diverged after step {1}: {2}. The last checkpoint is unharmed. Lower {0}.training.rate, with a new --out",
        run.label, loop.done(), divergence.what());
  }
}

int64_t planned_steps(const Hdf5Reader& checkpoint) { return read_state(checkpoint).total_steps(); }

double training_seconds(const Hdf5Reader& checkpoint) { return read_state(checkpoint).seconds(); }

bool is_checkpoint(const Hdf5Reader& file) { return file.has("training"); }

}  // namespace revdarts
