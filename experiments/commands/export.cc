#include <iostream>

#include "experiments/commands/commands.h"
#include "experiments/genotypes.h"
#include "experiments/pytorch/folder.h"
#include "search_spaces/genotype_file.h"

namespace revdarts {
namespace {

void run_export(const Arguments& arguments) {
  if (const auto out = arguments.optional_path("out");
      out && (!out->has_filename() || std::filesystem::is_directory(*out)))
    return export_to_pytorch({find_model(arguments.operand()), kModelFormat}, *out);
  const Architecture genotype = read_genotype(arguments.operand());
  if (arguments.has("out")) return save_genotype(genotype, arguments.get("out"));
  std::cout << genotype_text(genotype);
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write the genotype of a search or a model, or a whole model for PyTorch",
          .example = "revdarts export runs/search --out genotype.txtpb",
          .operand = "RUN",
          .flags = {{"out", "FILE|FOLDER/",
                     "A file ending in .txtpb, .json, .dot or .svg gets the genotype, and a folder the model. By "
                     "default the genotype is printed"}},
          .run = run_export};
}

}  // namespace revdarts
