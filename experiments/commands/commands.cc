#include "experiments/commands/commands.h"

#include <algorithm>
#include <iostream>

#include "support/choices.h"
#include "training/ranks.h"

namespace revdarts {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::string text = "usage: revdarts COMMAND [options]\n\nFinds, trains and runs a network for your text.\n\n";
  for (const Command& command : commands) text += fmt::format("  {:<10} {}\n", command.name, command.summary);
  return text + "\n`revdarts COMMAND --help` shows a command's options.";
}

}  // namespace

void run_command_line(const std::vector<std::string>& words) {
  const std::vector<Command> commands = {
      run_command(),      prepare_command(),   search_command(),     export_command(),
      retrain_command(),  translate_command(), generate_command(),   score_command(),
      evaluate_command(), compare_command(),   compress_command(),   report_command(),
      inspect_command(),  settings_command(),  completion_command(), bench_command()};
  if (words.empty()) throw UsageError("no command was given.\n{}", overview(commands));
  const std::string& name = words.front();
  if (name == "--help" || name == "-h" || name == "help") {
    std::cout << overview(commands) << '\n';
    return;
  }
  if (name == "--version") {
    std::cout << "revdarts " << REVDARTS_VERSION << '\n';
    return;
  }
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    std::vector<std::string> names(commands.size());
    std::ranges::transform(commands, names.begin(), &Command::name);
    throw UsageError("unknown command \"{}\". {}", name, suggest(name, names));
  }
  if (command->on_ranks) ranks::join();
  const Arguments arguments(*command, {words.begin() + 1, words.end()});
  if (arguments.has("help")) {
    std::cout << help_text(*command);
  } else {
    command->run(arguments);
  }
  ranks::leave();
}

void fail_if_interrupted(Outcome outcome) {
  if (outcome == Outcome::kStopped && StopRequest::was_signalled()) throw Error("interrupted");
}

}  // namespace revdarts
