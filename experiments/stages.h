#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "experiments/config.pb.h"
#include "training/loop.h"

// Searching and retraining as the commands run them: from a user's config to a finished folder.
namespace revdarts {

// A training with every setting resolved and checked. Making one does no work and writes nothing.
struct Stage {
  Config config;  // the sections that bear on it, in full
  Architecture architecture;
  ModelSpec spec;
  std::optional<std::filesystem::path> init;
};

Stage plan_search(const Config& config, const Corpus& corpus);

// `genotype` is a file, "transformer" or "random". With `init`, a trained model, it may be empty.
Stage plan_retraining(const Config& config, const Corpus& corpus, const std::string& genotype,
                      const std::optional<std::filesystem::path>& init = {});

// The length of the retraining in steps, whatever the genotype.
int64_t retraining_steps(const Config& config, const Corpus& corpus);

// Returns the memory that the stage is expected to need, or throws if the machine has less.
int64_t check_memory(const Stage& stage, const Corpus& corpus);

Outcome run_stage(const Stage& stage, const Corpus& corpus, const std::filesystem::path& out, const StopRequest& stop);

}  // namespace revdarts
