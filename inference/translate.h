#pragma once

#include <functional>
#include <string>
#include <vector>

#include "inference/settings.pb.h"
#include "supernet/model_file.h"

namespace revdarts {

// The translations of the sources from `first` to before `last`.
std::vector<Tokens> translate_tokens(const StoredModel& stored, const Sentences& sources, int64_t first, int64_t last,
                                     const DecodingSettings& settings,
                                     const std::function<void(int64_t done)>& on_progress);

// One line for each source, in their order, and a blank one for a blank one.
std::vector<std::string> translate(const StoredModel& stored, const Sentences& sources,
                                   const DecodingSettings& settings);
std::vector<std::string> translate(const StoredModel& stored, const std::vector<std::string>& lines,
                                   const DecodingSettings& settings);

// A ratio of target to source tokens that nearly all of these pairs stay within: see ModelDescription.length_ratio.
double length_ratio(const Pairs& pairs);

}  // namespace revdarts
