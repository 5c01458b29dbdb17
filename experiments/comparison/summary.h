#pragma once

#include <string>
#include <vector>

#include "experiments/comparison/tables.h"
#include "experiments/comparison/trial.h"
#include "inference/bootstrap.h"

namespace revdarts {

struct NamedMetric {
  std::string key;
  std::string title;
  Metric score;
  int decimals = 2;
  bool of_text = false;
};

// Those of a language model, or of translations.
const std::vector<NamedMetric>& metrics_for(bool text);

// Throws for an unknown key.
const NamedMetric& find_metric(std::string_view key, bool of_text);

struct ArmResults {
  const Arm* arm;
  std::vector<TrialResult> trials;
};

// The figures of a finished comparison. Every arm is tested against the first, on one metric.
class Summary {
 public:
  Summary(std::vector<ArmResults> arms, const NamedMetric& tested, std::string corpus, std::string split);

  Table for_reading() const;
  Table for_programs() const;
  Table of_each_trial() const;

 private:
  const std::vector<NamedMetric>& metrics() const { return metrics_for(tested_->of_text); }
  double difference(const ArmResults& arm) const;
  std::string note() const;

  std::vector<ArmResults> arms_;
  const NamedMetric* tested_;
  std::string corpus_;
  std::string split_;
  std::vector<double> p_values_;
};

}  // namespace revdarts
