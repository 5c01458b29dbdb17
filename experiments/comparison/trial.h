#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "experiments/comparison/plan.h"
#include "experiments/stages.h"
#include "inference/scores.h"

namespace revdarts {

struct TrialResult {
  int64_t seed = 0;
  int64_t parameters = 0;
  int64_t body_parameters = 0;
  int width = 0;
  int64_t steps = 0;
  double hours = 0;  // of its search and its retraining
  double valid_loss = 0;
  std::vector<ScoreCounts> lines;
};

// One seed of one arm, from its genotype to its translations.
class Trial {
 public:
  // `repeat` counts from 0. `split` is the one to translate.
  Trial(const Arm& arm, int repeat, const Corpus& corpus, std::string split, const std::filesystem::path& out);

  std::string name() const;
  const std::filesystem::path& folder() const { return folder_; }

  // Throws for whatever can be known to fail without doing any work, and returns the memory that it will need.
  int64_t check() const;
  // Does what is still to do.
  Outcome run(const StopRequest& stop) const;
  // Once it has finished.
  TrialResult result() const;

 private:
  Architecture genotype() const;
  Stage retraining(Architecture genotype) const;
  StoredModel model() const;
  std::filesystem::path translations(const Model& model) const;

  const Arm* arm_;
  const Corpus* corpus_;
  std::string split_;
  Config config_;
  std::filesystem::path folder_;
};

}  // namespace revdarts
