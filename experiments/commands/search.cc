#include "experiments/commands/commands.h"
#include "experiments/run_stage.h"
#include "experiments/stages.h"

namespace revdarts {
namespace {

void run_search(const Arguments& arguments) {
  const StopRequest stop(arguments.max_seconds());
  const Config config = arguments.config();
  const std::filesystem::path out = arguments.get("out");
  const Corpus corpus = Corpus::load(arguments.get("data"));
  const Stage stage =
      with_teacher(plan_search(config, corpus, out), arguments.optional_path("teacher"), config, corpus);
  fail_if_interrupted(run_stage(stage, corpus, out, stop));
}

}  // namespace

std::vector<Flag> budget_flags() {
  return {{"max-parameters", "COUNT", "A budget for the retrained model, embeddings included, such as 2.6M"},
          {"max-latency", "TIME", "A budget for translating one sentence on this machine, such as 50ms"}};
}

Command search_command() {
  std::vector<Flag> flags = {{"data", "FILE", "A corpus from `prepare`"},
                             {"out", "RUN", "The run's folder; the same command again resumes it"},
                             {"width", "N", "", {"model.width"}},
                             {"layers", "N", "", {"search.layers"}},
                             teacher_flag()};
  std::ranges::copy(budget_flags(), std::back_inserter(flags));
  return {.name = "search",
          .summary = "Search for the operations that suit a corpus",
          .example = "revdarts search --data corpus.h5 --out runs/search",
          .flags = flags,
          .run = run_search,
          .on_ranks = true};
}

}  // namespace revdarts
