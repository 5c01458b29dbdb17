#include <algorithm>
#include <iostream>
#include <ranges>

#include "experiments/commands/commands.h"
#include "experiments/comparison/summary.h"
#include "experiments/config.h"
#include "support/atomic_file.h"
#include "support/choices.h"
#include "support/machine.h"
#include "support/settings.h"
#include "support/workers.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

constexpr int kMostRuns = 100'000;

ComparisonRequest read_request(const Arguments& arguments) {
  ComparisonRequest request{arguments.config(), arguments.all("genotype")};
  const std::vector<std::string> none;
  request.own_settings.resize(request.genotypes.size());
  const auto& own = arguments.has("for") ? arguments.all("for") : none;
  for (size_t i = 0; i < own.size(); i += 2) {
    const auto genotype = std::ranges::find(request.genotypes, own[i]);
    if (genotype == request.genotypes.end()) {
      throw UsageError("--for names \"{}\", which is not compared. {}", own[i], suggest(own[i], request.genotypes));
    }
    const auto [path, value] = split_assignment(own[i + 1], "for");
    request.own_settings[genotype - request.genotypes.begin()].push_back({path, value});
  }
  for (const std::string& text : arguments.has("vary") ? arguments.all("vary") : none) {
    const auto [path, values] = split_assignment(text, "vary");
    if (values.empty()) throw UsageError("--vary {} needs values, as in {}a,b", text, text);
    if (path.starts_with("data.")) throw UsageError("{} belongs to the corpus. Prepare one for each value", path);
    auto& axis = request.axes.emplace_back();
    // Commas part the variants, so the items of a list are joined by spaces.
    for (const auto value : std::views::split(values, ',')) {
      std::string items(value.begin(), value.end());
      if (is_list(request.config, path)) std::ranges::replace(items, ' ', ',');
      axis.push_back({path, items});
    }
  }
  return request;
}

Outcome run_side_by_side(const std::vector<Trial>& trials, const Arguments& arguments, int jobs,
                         const StopRequest& stop) {
  std::vector<Job> all;
  for (const Trial& trial : trials) {
    Job job{trial.name(), {"compare", "--trial", std::to_string(all.size() + 1)}, trial.folder() / "log.txt"};
    std::ranges::copy(arguments.words(), std::back_inserter(job.arguments));
    all.push_back(std::move(job));
  }
  log("compare: {} runs, {} at a time. Each has a log.txt in its folder", all.size(), jobs);
  const SignalsAsStopRequests signals;
  return run_jobs(all, jobs, [&] { return stop.due(); }) ? Outcome::kFinished : Outcome::kStopped;
}

Outcome run_in_turn(const std::vector<Trial>& trials, const StopRequest& stop) {
  for (size_t i = 0; i < trials.size(); ++i) {
    log("compare: run {} of {}: {}", i + 1, trials.size(), trials[i].name());
    const Outcome outcome = trials[i].run(stop);
    const bool enough = outcome == Outcome::kFinished && stop.due() && i + 1 < trials.size();
    if (outcome == Outcome::kStopped || enough) return Outcome::kStopped;
  }
  return Outcome::kFinished;
}

void check_trials(const std::vector<Trial>& trials, int jobs) {
  int64_t most = 0;
  for (const Trial& trial : trials) most = std::max(most, trial.check());
  if (jobs > 1 && most * jobs > memory_limit_bytes()) {
    throw Error("{} runs at a time need about {} MiB of memory, and {} MiB is available. Lower --jobs", jobs,
                most * jobs / kMebibyte, memory_limit_bytes() / kMebibyte);
  }
}

void report(const Summary& summary, const fs::path& out) {
  write_text(out / "comparison.md", to_markdown(summary.for_reading()));
  write_text(out / "comparison.tex", to_latex(summary.for_reading()));
  write_text(out / "comparison.csv", to_csv(summary.for_programs()));
  write_text(out / "runs.csv", to_csv(summary.of_each_trial()));
  std::cout << to_markdown(summary.for_reading());
}

void run_compare(const Arguments& arguments) {
  const StopRequest stop(arguments.max_seconds());
  ComparisonRequest request = read_request(arguments);
  const fs::path out = arguments.get("out");
  const std::string split = split_of(arguments);
  const int64_t seeds = arguments.count("seeds", 3, kMostRuns);
  const auto jobs = static_cast<int>(arguments.count("jobs", 1, kMostRuns));
  request.config.mutable_compute()->set_threads(std::max(1, kernels::use_threads(request.config.compute()) / jobs));

  const Corpus corpus = Corpus::load(arguments.get("data"));
  corpus.held_out(split);
  const NamedMetric& metric = arguments.has("metric") ? find_metric(arguments.get("metric"), corpus.is_text())
                                                      : metrics_for(corpus.is_text()).front();
  request.config = fit_to_corpus(request.config, corpus);
  *request.config.mutable_scoring() = suited_to(request.config.scoring(), corpus.held_out(split).references);
  const std::vector<Arm> arms = plan_arms(request, corpus);
  std::vector<Trial> trials;
  for (int repeat = 0; repeat < seeds; ++repeat) {
    for (const Arm& arm : arms) trials.emplace_back(arm, repeat, corpus, split, out);
  }
  if (arguments.has("trial")) {
    const int64_t number = arguments.count("trial", 1);
    if (number > std::ssize(trials)) throw UsageError("--trial must be from 1 to {}, not {}", trials.size(), number);
    kernels::use_threads(request.config.compute());
    return fail_if_interrupted(trials[number - 1].run(stop));
  }

  check_trials(trials, jobs);
  const Outcome outcome = jobs > 1 ? run_side_by_side(trials, arguments, jobs, stop) : run_in_turn(trials, stop);
  if (outcome == Outcome::kStopped) {
    log("compare: stopped. The same command resumes it");
    return fail_if_interrupted(outcome);
  }
  std::vector<ArmResults> results;
  results.reserve(arms.size());
  for (const Arm& arm : arms) results.push_back({&arm});
  for (size_t i = 0; i < trials.size(); ++i) results[i % arms.size()].trials.push_back(trials[i].result());
  report({std::move(results), metric, corpus.checksum(), split}, out);
}

}  // namespace

Command compare_command() {
  std::vector<Flag> flags = {
      {"data", "FILE", "A corpus from `prepare`"},
      {"genotype",
       "G...",
       "Files, runs, transformer, reformer, random (a draw for each seed) or search (one for each seed)",
       {},
       true},
      {"seeds", "N", "Runs of each; 3 by default"},
      {"vary", "PATH=A,B", "Run everything with each value of a setting; may be repeated", {}, true},
      {"for", "G PATH=VALUE", "A setting for one genotype alone; may be repeated", {}, true},
      {"out", "DIR", "The comparison's folder; the same command again resumes it"},
      {"width", "N", "Of the first genotype, whose size the others get", {"model.width"}},
      {"layers", "N", "", {"retrain.layers"}},
      {"parameters", "COUNT", "The size of all, embeddings included, such as 10M"},
      {"split", "valid|test", "The pairs to score; valid by default"},
      {"metric", "NAME",
       "The score whose differences are tested: bleu, chrf or exact; for a language model, bits_per_character or "
       "perplexity. The first by default"},
      {"beam", "N", "", {"decoding.beam"}},
      {"jobs", "N", "Runs at a time, which share the threads; 1 by default"},
      {"trial", "K", "Do the K-th run alone and print no table, as under a scheduler"}};
  std::ranges::copy_if(scoring_flags(), std::back_inserter(flags),
                       [](const Flag& flag) { return flag.name != "json"; });
  return {
      .name = "compare",
      .summary = "Retrain genotypes at equal size over several seeds, and test their differences",
      .example =
          "revdarts compare --data corpus.h5 --genotype genotype.txtpb transformer random --seeds 3 --out runs/compare",
      .flags = flags,
      .run = run_compare};
}

}  // namespace revdarts
