#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "experiments/benchmarks/benchmarks.h"
#include "experiments/commands/commands.h"
#include "support/choices.h"

namespace revdarts {
namespace {

void run_bench(const Arguments& arguments) {
  const std::map<std::string, Json (*)(const Arguments&)> benchmarks = {
      {"search", bench_search}, {"long", bench_long}, {"duplication", bench_duplication}};
  const std::string& name = arguments.operand();
  if (!benchmarks.contains(name)) {
    const auto names = std::views::keys(benchmarks);
    throw UsageError("unknown benchmark \"{}\". {}", name, suggest(name, {names.begin(), names.end()}));
  }
  std::cout << benchmarks.at(name)(arguments) << '\n';
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Time search steps or long sequences, or learn the duplication task, and print one line of JSON",
          .example = "revdarts bench search --backprop reconstruct --width 192 --layers 4",
          .operand = "search|long|duplication",
          .flags = {{"backprop",
                     "store|checkpoint|reconstruct",
                     "",
                     {"search.training.backprop", "retrain.training.backprop"}},
                    {"norm", "pre|post", "", {"space.norm"}},
                    {"pool", "max|avg", "How a node pools the other splits"},
                    {"dropout", "P", "", {"search.training.dropout", "retrain.training.dropout"}},
                    {"width", "N", "", {"model.width"}},
                    {"embedding", "N", "", {"model.embedding"}},
                    {"layers",
                     "N",
                     "In each stack; by default 4 for search, 6 for long and 1 for duplication",
                     {"search.layers", "retrain.layers"}},
                    {"vocabulary", "N", "By default 8000 for search and 256 for long"},
                    {"sentences", "N", "In a batch; by default 64 for search and 8 for duplication"},
                    {"length", "N", "Of each sequence; by default 32, 16384 and 512"},
                    {"steps",
                     "N",
                     "By default 5, 2 and 7000. Timed steps follow one that is not",
                     {"search.training.steps", "retrain.training.steps"}},
                    {"attention", "OPERATION", "In every layer of the Reformer; lsh_attention by default"},
                    {"rounds", "N", "", {"model.rounds"}},
                    {"full", "", "Learn duplication with full attention: one bucket and one chunk"},
                    {"compile", "", "No effect; taken so that the same flags serve the PyTorch peer"}},
          .run = run_bench};
}

}  // namespace revdarts
