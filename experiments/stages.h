#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "experiments/config.pb.h"
#include "experiments/teacher.h"
#include "search/search.h"

// Searching and retraining as the commands plan them, from a user's config.
namespace revdarts {

// A training with every setting resolved and checked. Making one does no work and writes nothing.
struct Stage {
  Config config;  // the sections that bear on it, in full
  Architecture architecture;
  ModelSpec spec;
  std::optional<std::filesystem::path> init;
  Costs costs;
  std::optional<Teacher> teacher;
};

// What a training's folder keeps of the config: in full, but without the sections that no training reads.
Config record_for(Config config, const std::string& command, const Corpus& corpus);

CostMeter cost_meter(const Config& config, int64_t vocabulary_size);

// If `out` holds no checkpoint yet, this measures what the space's budget needs, and refuses one that cannot be met.
Stage plan_search(Config config, const Corpus& corpus, const std::filesystem::path& out);

// Gives the config the budget's size, wherever it has none of its own.
void fill_in_size(Config& config, const Budget& budget);

// The genotype's budget gives whatever of the size the config leaves open.
Stage plan_retraining(Config config, const Corpus& corpus, const Architecture& genotype);

// `genotype` is as for `find_genotype`. With `init`, a trained model, it may be empty.
Stage plan_retraining(const Config& config, const Corpus& corpus, const std::string& genotype,
                      const std::optional<std::filesystem::path>& init = {});

// Has the stage learn from the model at `path`, if there is one, as `config` says.
Stage with_teacher(Stage stage, const std::optional<std::filesystem::path>& path, const Config& config,
                   const Corpus& corpus);

// The length of the retraining in steps, whatever the genotype.
int64_t retraining_steps(const Config& config, const Corpus& corpus);

}  // namespace revdarts
