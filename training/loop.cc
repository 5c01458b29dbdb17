#include "training/loop.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/machine.h"
#include "support/text_format.h"
#include "training/loss.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

constexpr const char* kLoopState = "training/loop";

LoopState read_state(const Hdf5Reader& checkpoint) {
  return parse_text<LoopState>(checkpoint.get_text(kLoopState), checkpoint.name());
}

class Loop {
 public:
  Loop(const Run& run, Trainee& trainee)
      : run_(&run), trainee_(&trainee), state_(restore()), metrics_(run.folder->metrics(), state_.metrics_bytes()) {
    state_.set_total_steps(run.settings.steps());
  }

  Outcome run(const StopRequest& stop) {
    const int64_t total = state_.total_steps();
    if (done_ == total) {
      log("{}: {} has finished already", run_->label, run_->folder->path().string());
      return Outcome::kWasFinished;
    }
    const SignalsAsStopRequests signals;
    done_ == 0 ? save() : log("{}: resuming at step {} of {}", run_->label, done_, total);
    Progress progress(run_->label, done_, total);
    do {  // However short the time limit, a run must get on
      const StepReport report = advance();
      progress.update(done_, fmt::format("loss {:.3f}", report.loss_sum / static_cast<double>(report.tokens)));
      if (done_ < total && since_saved_.seconds() >= run_->settings.checkpoint_seconds()) save();
    } while (done_ < total && !stop.due());
    save();
    if (done_ == total) return Outcome::kFinished;
    log("{}: stopped at step {} of {}. The same command resumes it", run_->label, done_, total);
    return Outcome::kStopped;
  }

  int64_t done() const { return done_; }

 private:
  LoopState restore() {
    if (!std::filesystem::exists(run_->folder->checkpoint())) return {};
    const Hdf5Reader checkpoint(run_->folder->checkpoint(), kModelFormat);
    read_tensors(checkpoint, *run_->model);
    trainee_->restore(checkpoint);
    done_ = ModelCard::load(checkpoint).description.step();
    return read_state(checkpoint);
  }

  void save() {
    state_.set_metrics_bytes(metrics_.sync());
    write_hdf5(run_->folder->checkpoint(), kModelFormat, [&](Hdf5Writer& file) {
      write_model(file, run_->card_at(done_), *run_->model);
      file.put_text(kLoopState, to_text(state_));
      trainee_->save(file);
    });
    since_saved_ = {};
  }

  StepReport advance() {
    const Stopwatch clock;
    const StepReport report = trainee_->step(done_);
    ++done_;
    state_.set_loss_sum(state_.loss_sum() + report.loss_sum);
    state_.set_tokens(state_.tokens() + report.tokens);
    state_.set_step_seconds(state_.step_seconds() + clock.seconds());

    const auto due = [&](int64_t interval) { return done_ % interval == 0 || done_ == state_.total_steps(); };
    const bool validates = due(validation_interval(run_->settings, trainee_->batches_per_epoch()));
    if (validates || due(run_->settings.log_every())) {
      Json line = training_metrics(report);
      if (validates) validate(line);
      line["seconds"] = state_.seconds() + clock.seconds();
      metrics_.append(line);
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
    line["valid_loss"] = loss;
    log("{}: step {}, validation loss {:.4f}", run_->label, done_, loss);
    trainee_->validated(done_, loss, line);
  }

  const Run* run_;
  Trainee* trainee_;
  int64_t done_ = 0;
  LoopState state_;
  MetricsFile metrics_;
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
