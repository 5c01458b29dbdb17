#pragma once

#include <map>
#include <string>

#include "data/corpus.h"
#include "experiments/config.pb.h"

namespace revdarts {

// The text of each preset, by name.
const std::map<std::string, std::string>& presets();
const std::map<std::string, std::string>& genotype_presets();

Config default_config();

// Lays a file, or else the preset of that name, over `config`.
void apply_config(Config& config, const std::string& file_or_preset);

// Throws for a value that is wrong whatever the command, so that no work is done first.
void check_config(const Config& config);

// Leaves the encoder out of the space. Labels are smoothed only if that was asked for, since it worsens the scores.
Config for_language_model(Config config);

// Fills in what follows from the data: whether there is an encoder, and the length if that is open.
Config fit_to_corpus(Config config, const Corpus& corpus);

// The validated search space, with its budget if the config sets one.
Architecture space_of(const Config& config);

}  // namespace revdarts
