#pragma once

#include <string>
#include <vector>

#include "inference/settings.pb.h"

namespace revdarts {

// Corpus scores against one reference, each from 0 to 100. BLEU and chrF equal sacreBLEU's.
struct Scores {
  double bleu = 0;
  double chrf = 0;
  double exact = 0;  // lines equal to their reference, but for spacing
  std::string bleu_signature;
  std::string chrf_signature;
};

Scores score(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references,
             const ScoringSettings& settings);

}  // namespace revdarts
