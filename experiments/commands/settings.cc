#include "support/settings.h"

#include <iostream>

#include "experiments/commands/commands.h"
#include "experiments/config.h"

namespace revdarts {
namespace {

void list(std::string_view title, const std::map<std::string, std::string>& texts) {
  std::cout << fmt::format("\n{}:\n", title);
  // A preset opens with a comment that says what it is for.
  for (const auto& [name, text] : texts)
    std::cout << fmt::format("  {:<22}{}\n", name, text.substr(2, text.find('\n') - 2));
}

void run_settings(const Arguments& arguments) {
  std::cout << describe_settings(arguments.config());
  list("presets", presets());
  list("genotypes", genotype_presets());
}

}  // namespace

Command settings_command() {
  return {.name = "settings",
          .summary = "List every setting with its value and meaning, and the presets",
          .example = "revdarts settings --config cmudict",
          .run = run_settings};
}

}  // namespace revdarts
