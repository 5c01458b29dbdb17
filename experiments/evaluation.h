#pragma once

#include <optional>

#include "experiments/config.pb.h"
#include "inference/scores.h"
#include "inference/shortlist.h"
#include "supernet/model_file.h"

namespace revdarts {

struct Evaluation {
  Scores scores;
  double mean_exit = 0;
  double sentences_per_second = 0;
};

// Translates the pairs and scores them. For a speed that is to be reported, call it twice: the first time also packs
// the weights and compiles the kernels.
Evaluation evaluate_pairs(const StoredModel& stored, const Pairs& pairs, const Config& config,
                          const std::optional<Shortlist>& shortlist = {});

}  // namespace revdarts
