#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "search_spaces/architecture.pb.h"
#include "training/metrics.h"

namespace revdarts {

// The whole lines of a metrics file, which may still be growing, or not be there yet.
std::vector<Json> read_history(const std::filesystem::path& metrics);

// What the `weights` of a search's lines are of: each node's candidates, by the node's name.
using CandidateNames = std::map<std::string, std::vector<std::string>>;
CandidateNames candidate_names(const Architecture& space);

}  // namespace revdarts
