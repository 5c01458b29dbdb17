#pragma once

#include <map>
#include <string>

#include "kernels/path.h"

namespace revdarts {

// The bytes of a safetensors file that holds these, as floats.
std::string to_safetensors(const std::map<std::string, Tensor>& tensors);

}  // namespace revdarts
