#pragma once

#include <map>
#include <string>
#include <string_view>

// Files that are compiled in, so that the program needs none beside it. Their names start from this folder.
namespace revdarts {

std::string_view resource(const std::string& name);

// Those of one folder, by their names without it or their ending.
std::map<std::string, std::string> resources_in(const std::string& folder);

}  // namespace revdarts
