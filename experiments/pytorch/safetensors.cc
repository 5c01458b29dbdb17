#include "experiments/pytorch/safetensors.h"

#include <nlohmann/json.hpp>

#include "support/little_endian.h"

namespace revdarts {

std::string to_safetensors(const std::map<std::string, Tensor>& tensors) {
  nlohmann::json index = {{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const Tensor floats = tensor.to(at::kCPU, at::kFloat).contiguous();
    index[name] = {{"dtype", "F32"},
                   {"shape", floats.sizes().vec()},
                   {"data_offsets", {data.size(), data.size() + floats.nbytes()}}};
    data.append(static_cast<const char*>(floats.const_data_ptr()), floats.nbytes());
  }
  std::string header = index.dump();
  // Spaces align the floats.
  header.append(8 - (header.size() % 8), ' ');
  return little_endian(uint64_t{header.size()}) + header + data;
}

}  // namespace revdarts
