#pragma once

#include <vector>

#include "inference/settings.pb.h"
#include "supernet/model.h"

namespace revdarts {

struct Hypothesis {
  Tokens tokens;           // without marks
  std::vector<int> exits;  // from 0: one for each token, and one for the end mark
  double score = 0;        // the log-probability over the length, with the end mark, to the power of the penalty
};
// Those of one sentence, the best first.
using Hypotheses = std::vector<Hypothesis>;

struct BeamRequest {
  SourceBatch source;
  std::vector<int64_t> max_lengths;
  DecodingSettings settings;
  Halting halting;
  Tokens shortlist;  // may be empty
};

// Up to as many translations of each sentence as the beam is wide. Each has at least one token and at most the
// sentence's entry in `max_lengths`, and never a special token. They do not depend on the others in the batch.
std::vector<Hypotheses> beam_search(const Model& model, const BeamRequest& request);

}  // namespace revdarts
