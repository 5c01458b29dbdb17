#pragma once

#include <vector>

#include "inference/settings.pb.h"
#include "supernet/model.h"

namespace revdarts {

// One sentence, translated alone, with a given number of tokens on each side.
struct TimedSentence {
  int tokens = 0;
  DecodingSettings decoding;
};

// Milliseconds that each of `runs` translations took, fastest first. One more runs before them, to warm up.
std::vector<double> time_translations(const Model& model, const TimedSentence& sentence, int runs);

// The median of enough runs to be steady.
double latency_milliseconds(const Model& model, const TimedSentence& sentence);

}  // namespace revdarts
