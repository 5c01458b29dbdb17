#include "support/settings.h"

#include <iostream>

#include "experiments/commands/commands.h"
#include "experiments/config.h"

namespace revdarts {
namespace {

void run_settings(const Arguments& arguments) {
  std::cout << describe_settings(arguments.config()) << "\npresets:\n";
  // A preset opens with a comment that says what it is for.
  for (const auto& [name, text] : presets())
    std::cout << fmt::format("  {:<18}{}\n", name, text.substr(2, text.find('\n') - 2));
}

}  // namespace

Command settings_command() {
  return {.name = "settings",
          .summary = "List every setting with its value and meaning, and the presets",
          .example = "revdarts settings --config cmudict",
          .run = run_settings};
}

}  // namespace revdarts
