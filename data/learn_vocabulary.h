#pragma once

#include <string>
#include <vector>

#include "data/vocabulary.h"

namespace revdarts {

// Learning BPE holds ten times its text and more, so it gets a sample of about this size.
constexpr double kSampleBytes = 32e6;

// Sides with the same units share their tokens; BPE is learned jointly.
Vocabulary learn_vocabulary(const std::vector<std::string>& sources, const std::vector<std::string>& targets,
                            const DataSettings& settings);

}  // namespace revdarts
