#pragma once

#include <string>

#include "search_spaces/architecture.pb.h"

namespace revdarts {

// One block of each stack: which splits each node reads, and which it updates.
std::string draw_dot(const Architecture& genotype);
std::string draw_svg(const Architecture& genotype);

}  // namespace revdarts
