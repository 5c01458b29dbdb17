#include <iostream>

#include "experiments/commands/commands.h"
#include "experiments/genotypes.h"
#include "search_spaces/genotype_file.h"

namespace revdarts {
namespace {

void run_export(const Arguments& arguments) {
  const Architecture genotype = read_genotype(arguments.operand());
  if (arguments.has("out")) return save_genotype(genotype, arguments.get("out"));
  std::cout << genotype_text(genotype);
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write the genotype of a search, even a running one, or of a model or genotype file",
          .example = "revdarts export runs/search --out genotype.txtpb",
          .operand = "RUN",
          .flags = {{"out", "FILE", "Ending in .txtpb, .json, .dot or .svg; without it, text on standard output"}},
          .run = run_export};
}

}  // namespace revdarts
