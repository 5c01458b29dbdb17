#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "search_spaces/architecture.pb.h"
#include "support/text_format.h"

namespace revdarts {

// What validation needs to know of an operation. The operations themselves live a few rows up.
struct OperationInfo {
  std::string name;
  bool reads_memory = false;
  std::string family;  // shared by operations that differ only in a size; empty for one that stands alone
};
using Catalogue = std::vector<OperationInfo>;

// Both throw a UsageError that names `origin` and the place, with the line if `locations` has it.
void validate_space(const Architecture& space, const Catalogue& catalogue, std::string_view origin,
                    const TextLocations* locations = nullptr);
void validate_genotype(const Architecture& genotype, const Catalogue& catalogue, std::string_view origin,
                       const TextLocations* locations = nullptr);

}  // namespace revdarts
