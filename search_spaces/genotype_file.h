#pragma once

#include <filesystem>
#include <string>

#include "search_spaces/validation.h"

namespace revdarts {

// Reads and validates JSON if the name ends in .json, and Protobuf text otherwise.
Architecture load_genotype(const std::filesystem::path& path, const Catalogue& catalogue);
// The same for the text of such a file.
Architecture parse_genotype(const std::string& text, const std::filesystem::path& path, const Catalogue& catalogue);

// The name's ending chooses the form: .txtpb, .json, .dot or .svg.
void save_genotype(const Architecture& genotype, const std::filesystem::path& path);

// Protobuf text with one node to a line.
std::string genotype_text(const Architecture& genotype);

std::string genotype_json(const Architecture& genotype);
std::string genotype_checksum(const Architecture& genotype);

}  // namespace revdarts
