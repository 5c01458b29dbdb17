#pragma once

#include <filesystem>
#include <string>

#include "experiments/stages.h"
#include "training/memory.h"

namespace revdarts {

// Returns the memory that the stage is expected to need, or throws if the machine has less.
int64_t check_memory(const Stage& stage, const Corpus& corpus);

// The same for any model. The corpus gives the workload's tokens and length. `section` is where the settings are in a
// config.
int64_t check_memory(const Model& model, const TrainingSettings& settings, Workload workload, const Corpus& corpus,
                     const std::string& section);

// From a plan to a finished folder, resumably.
Outcome run_stage(const Stage& stage, const Corpus& corpus, const std::filesystem::path& out, const StopRequest& stop);

}  // namespace revdarts
