#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace revdarts {

// The end of a message about a wrong name: the nearest of `allowed`, if one is near, and then all of them.
std::string suggest(std::string_view found, const std::vector<std::string>& allowed);

}  // namespace revdarts
