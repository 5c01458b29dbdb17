#include "experiments/genotypes.h"

#include <fmt/ranges.h>

#include <ranges>

#include "experiments/config.h"
#include "retrain/sizing.h"
#include "search/search.h"
#include "search/selection.h"
#include "search_spaces/genotype_file.h"
#include "supernet/operations/registry.h"
#include "support/line_reader.h"
#include "support/settings.h"

namespace revdarts {

namespace fs = std::filesystem;

bool is_genotype_text(const fs::path& path) {
  return fs::is_regular_file(path) ? path.extension() != ".h5" && !is_hdf5(path)
                                   : !fs::exists(path) && genotype_presets().contains(path);
}

RandomKey genotype_key(const Config& config) { return RandomKey(config.seed()).fold("genotype"); }

Architecture find_genotype(const std::string& name, const Config& config) {
  const bool with_encoder = !is_language_model(expand_space(config.space()));
  if (name == "transformer") return transformer_genotype(with_encoder);
  if (name == "reformer") return reformer_genotype(with_encoder);
  if (name == "random") {
    Architecture space = space_of(config);
    space.clear_budget();
    return random_genotype(space, genotype_key(config));
  }
  if (!fs::exists(name) && !is_genotype_text(name)) {
    throw Error(
        "--genotype takes a file from `revdarts export`, a run, transformer, reformer, random, or one of {}, and {} is "
        "none of them",
        fmt::join(std::views::keys(genotype_presets()), ", "), name);
  }
  return read_genotype(name);
}

Architecture read_genotype(const fs::path& path) {
  if (is_genotype_text(path)) {
    return parse_genotype(fs::exists(path) ? read_text(path) : genotype_presets().at(path), path,
                          operation_catalogue());
  }
  const Hdf5Reader file(find_model(path), kModelFormat);
  const ModelDescription description = ModelCard::load(file).description;
  const Architecture& space = description.architecture();
  if (choices_in(space).empty()) return space;
  if (description.step() < planned_steps(file)) {
    log("{} is at step {} of {}, so its leaders may still change", path.string(), description.step(),
        planned_steps(file));
  }
  return narrow_space(space, leaders(read_search_state(file, space)));
}

Architecture space_behind(const std::string& name, const Config& config) {
  const fs::path path =
      fs::exists(fs::path(name) / "search" / "checkpoint.h5") ? fs::path(name) / "search" : fs::path(name);
  Architecture found = is_genotype_text(path)
                           ? read_genotype(path)
                           : ModelCard::load({find_model(path), kModelFormat}).description.architecture();
  if (!choices_in(found).empty()) return found;

  Config alike = config;
  SpaceSettings& settings = *alike.mutable_space();
  settings.set_backbone(found.backbone());
  settings.set_pooling(found.pooling());
  settings.set_norm(found.norm());
  settings.set_positions(found.positions());
  settings.set_block_layers(std::max(found.encoder().layer_size(), found.decoder().layer_size()));
  settings.set_encoder_splits(is_language_model(found) ? 0 : found.encoder().layer(0).node_size());
  settings.set_decoder_splits(found.decoder().layer(0).node_size());
  overlay(settings, config.space());
  Architecture space = space_of(alike);
  if (found.has_budget()) *space.mutable_budget() = found.budget();
  return space;
}

ModelSpec typical_model(const Config& config, int64_t vocabulary_size) {
  const Architecture reference = reference_genotype(space_of(config));
  // It needs no valid heads, which do not change its size.
  ModelSettings settings = config.model();
  settings.set_heads(1);
  const int multiple = width_multiple(reference, 1);
  settings.set_width(std::max(1, settings.width() / multiple) * multiple);
  return unroll(reference, settings, depth_of(config.retrain()), vocabulary_size);
}

}  // namespace revdarts
