#pragma once

#include <filesystem>
#include <string>

#include "experiments/config.pb.h"
#include "supernet/spec.h"
#include "support/random.h"

// What a user may mean by --genotype.
namespace revdarts {

inline bool is_baseline(const std::string& name) {
  return name == "transformer" || name == "reformer" || name == "random";
}

// Whether the path is a file of text or the name of a preset, as opposed to a run, a model or a corpus.
bool is_genotype_text(const std::filesystem::path& path);

// The key from which a random genotype is drawn.
RandomKey genotype_key(const Config& config);

// `name` is a baseline, a genotype file or preset, or a run or model.
Architecture find_genotype(const std::string& name, const Config& config);

// From a genotype file or preset, a model, or a search, whose leaders it takes.
Architecture read_genotype(const std::filesystem::path& path);

// The space that the named genotype was found in. A search knows it. Anything else gives its wiring and budget, and the
// config the rest.
Architecture space_behind(const std::string& name, const Config& config);

// A typical searched model under this config: the yardstick for the baselines' size.
ModelSpec typical_model(const Config& config, int64_t vocabulary_size);

}  // namespace revdarts
