#include "experiments/commands/commands.h"
#include "experiments/report/page.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

void run_report(const Arguments& arguments) {
  ReportScoring scoring{arguments.config(), split_of(arguments)};
  const std::filesystem::path out = arguments.get("out");
  if (lowercase(out.extension().string()) != ".html")
    throw UsageError("a report's name ends in .html, and {} does not", out.string());
  const std::vector<ReportedRun> runs = find_runs(arguments.operands());
  if (arguments.has("data")) scoring.corpus = Corpus::load(arguments.get("data"));
  write_report(runs, scoring, out);
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Show runs, even unfinished ones, on one page of HTML, and compare them",
          .example = "revdarts report runs/search runs/model --data corpus.h5 --out report.html",
          .operand = "RUN...",
          .flags = {{"out", "FILE", "Ending in .html"},
                    {"data", "FILE", "The corpus to score on; by default a run's own corpus.h5, if it has one"},
                    {"split", "valid|test", "The text to score; valid by default"},
                    {"beam", "N", "", {"decoding.beam"}}},
          .run = run_report};
}

}  // namespace revdarts
