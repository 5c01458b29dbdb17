#include <iostream>

#include "experiments/commands/commands.h"
#include "search/selection.h"
#include "search_spaces/genotype_file.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

void run_export(const Arguments& arguments) {
  const std::filesystem::path source = arguments.operand();
  const bool is_genotype = std::filesystem::is_regular_file(source) && source.extension() != ".h5" && !is_hdf5(source);
  const Architecture genotype = is_genotype ? load_genotype(source, operation_catalogue()) : export_genotype(source);
  if (arguments.has("out")) return save_genotype(genotype, arguments.get("out"));
  std::cout << genotype_text(genotype);
}

}  // namespace

Architecture export_genotype(const std::filesystem::path& run) {
  const Hdf5Reader file(find_model(run), kModelFormat);
  const auto [card, model] = StoredModel::load(file, {});
  if (!model->mixtures().empty() && card.description.step() < planned_steps(file)) {
    log("export: the search is at step {} of {}, so these leaders may still change", card.description.step(),
        planned_steps(file));
  }
  return select_genotype(card.description.architecture(), *model);
}

Command export_command() {
  return {.name = "export",
          .summary = "Write the genotype of a search, even a running one, or of a model or genotype file",
          .example = "revdarts export runs/search --out genotype.txtpb",
          .operand = "RUN",
          .flags = {{"out", "FILE", "Ending in .txtpb, .json, .dot or .svg; without it, text on standard output"}},
          .run = run_export};
}

}  // namespace revdarts
