#pragma once

#include <functional>

#include "data/prepare.h"

namespace revdarts {

// A corpus whose text has been checked, but not yet encoded.
struct Surveyed {
  CorpusOrigin checksums;
  // The sink gets the training pairs; the result has the rest.
  std::function<Corpus(const CorpusOrigin& origin, const PairsSink& sink)> encode;
};

// The request must outlive the result.
Surveyed survey_pairs(const CorpusRequest& request);
Surveyed survey_running_text(const CorpusRequest& request);

}  // namespace revdarts
