#pragma once

#include <filesystem>

#include "data/hdf5.h"

namespace revdarts {

// Writes a trained model's weights and vocabulary, its PyTorch module and a script that runs it. It refuses a folder
// in which one of those files has other content.
void export_to_pytorch(const Hdf5Reader& model, const std::filesystem::path& folder);

}  // namespace revdarts
