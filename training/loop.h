#pragma once

#include <cstdint>
#include <string>

#include "supernet/model_file.h"
#include "training/learner.h"
#include "training/metrics.h"
#include "training/run_folder.h"
#include "training/stop.h"

namespace revdarts {

// What every kind of training works on.
struct Run {
  std::string label;
  const Corpus* corpus;
  const RunFolder* folder;
  Model* model;  // allocated, with the values to start from
  ModelCard card;
  TrainingSettings settings;  // with the length in steps
  RandomKey key;
  Distillation* distillation = nullptr;

  ModelCard card_at(int64_t step) const;
  double validation_loss(const Model& candidate) const;
};

// What is particular to one kind of training. All that `step` depends on, beside the model, must go through `save`.
class Trainee {
 public:
  Trainee() = default;
  Trainee(const Trainee&) = delete;
  Trainee& operator=(const Trainee&) = delete;
  virtual ~Trainee() = default;

  virtual int64_t batches_per_epoch() const = 0;
  // Steps count from 0.
  virtual StepReport step(int64_t step) = 0;
  // After each validation, the last of which follows the last step. It may add to the line of metrics.
  virtual void validated(int64_t steps_done, double loss, Json& metrics) = 0;

  virtual void save(Hdf5Writer& checkpoint) const = 0;
  virtual void restore(const Hdf5Reader& checkpoint) = 0;
};

enum class Outcome : uint8_t { kFinished, kWasFinished, kStopped };

// The one training loop. It resumes from the folder's checkpoint if there is one, and then gives the same bits as a
// run that was never stopped.
Outcome train(const Run& run, Trainee& trainee, const StopRequest& stop);

// The steps that the run of this checkpoint was to make.
int64_t planned_steps(const Hdf5Reader& checkpoint);
// The time that it has spent on steps and validation.
double training_seconds(const Hdf5Reader& checkpoint);
bool is_checkpoint(const Hdf5Reader& file);

}  // namespace revdarts
