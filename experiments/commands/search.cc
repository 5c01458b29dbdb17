#include "experiments/commands/commands.h"
#include "experiments/stages.h"

namespace revdarts {
namespace {

void run_search(const Arguments& arguments) {
  const StopRequest stop(arguments.max_seconds());
  const Config config = arguments.config();
  const std::filesystem::path out = arguments.get("out");
  const Corpus corpus = Corpus::load(arguments.get("data"));
  fail_if_interrupted(run_stage(plan_search(config, corpus), corpus, out, stop));
}

}  // namespace

Command search_command() {
  return {.name = "search",
          .summary = "Search for the operations that suit a corpus",
          .example = "revdarts search --data corpus.h5 --out runs/search",
          .flags = {{"data", "FILE", "A corpus from `prepare`"},
                    {"out", "RUN", "The run's folder; the same command again resumes it"},
                    {"width", "N", "", {"model.width"}},
                    {"layers", "N", "", {"search.layers"}}},
          .run = run_search};
}

}  // namespace revdarts
