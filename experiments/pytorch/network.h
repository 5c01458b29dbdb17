#pragma once

#include <map>
#include <string>

#include "supernet/model_file.h"

namespace revdarts {

// A trained model in the terms of files/model.py.
struct PyTorchNetwork {
  std::string definition;  // the Python that makes it
  std::map<std::string, Tensor> tensors;
};

// The model must have been loaded with its default rounds of hashing. Throws for an operation that is not built in.
PyTorchNetwork to_pytorch(const StoredModel& stored);

}  // namespace revdarts
