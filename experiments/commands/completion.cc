#include <iostream>

#include "experiments/commands/commands.h"
#include "experiments/resources.h"

namespace revdarts {

Command completion_command() {
  return {.name = "completion",
          .summary = "Print the script that lets bash complete commands, options and settings",
          .example = "revdarts completion > ~/.local/share/bash-completion/completions/revdarts",
          .run = [](const Arguments& /*arguments*/) { std::cout << resource("completion.bash"); }};
}

}  // namespace revdarts
