#pragma once

#include <string>
#include <vector>

#include "inference/settings.pb.h"
#include "supernet/model_file.h"

namespace revdarts {

// One line for each source, in their order, and a blank one for a blank one.
std::vector<std::string> translate(const StoredModel& stored, const Sentences& sources,
                                   const DecodingSettings& settings);
std::vector<std::string> translate(const StoredModel& stored, const std::vector<std::string>& lines,
                                   const DecodingSettings& settings);

// A ratio of target to source tokens that nearly all of these pairs stay within: see ModelDescription.length_ratio.
double length_ratio(const Pairs& pairs);

}  // namespace revdarts
