#pragma once

#include <cstdint>
#include <string_view>

#include "supernet/model.h"
#include "training/settings.pb.h"

namespace revdarts {

// What training a model is expected to hold at its peak, in bytes.
struct MemoryEstimate {
  int64_t program = 0;      // what the process holds already, and the kernels that it will compile
  int64_t parameters = 0;   // weights, gradients, optimiser state, copies, and a teacher's weights
  int64_t packed = 0;       // weights as the matrix products read them
  int64_t activations = 0;  // of one slice of a batch

  int64_t total() const { return program + parameters + packed + activations; }
};

struct Workload {
  int64_t tokens = 0;      // of the largest batch
  int64_t length = 0;      // of the longest sequence
  int copies = 0;          // tensors as large as the weights, those included
  bool one_shape = false;  // for all batches
  int64_t teacher_bytes = 0;
};

MemoryEstimate estimate_memory(const Model& model, const TrainingSettings& settings, const Workload& workload);

// Throws, naming the setting to change, if the estimate exceeds `limit`. `section` is where `settings` are in a config.
void check_fits(const MemoryEstimate& estimate, int64_t limit, const TrainingSettings& settings,
                std::string_view section);

}  // namespace revdarts
