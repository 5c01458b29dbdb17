#include "experiments/commands/commands.h"
#include "experiments/config.h"
#include "experiments/genotypes.h"
#include "experiments/report/page.h"
#include "experiments/run_stage.h"
#include "experiments/stages.h"
#include "retrain/sizing.h"
#include "search/search.h"
#include "search_spaces/genotype_file.h"
#include "search_spaces/space.h"
#include "support/atomic_file.h"
#include "support/line_reader.h"
#include "support/settings.h"
#include "training/ranks.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

Config record_of(const Config& config, const Stage& search, const Corpus& corpus) {
  Config record = record_for(config, "run", corpus);
  *record.mutable_data() = config.data();
  make_explicit(*record.mutable_data());
  *record.mutable_search() = search.config.search();
  record.mutable_retrain()->mutable_training()->set_steps(retraining_steps(config, corpus));
  return record;
}

// An extended search may have found another genotype. The retraining of the old one is kept beside the new.
void set_aside_if_stale(const fs::path& folder, const Stage& retraining) {
  const fs::path record = folder / "config.txtpb";
  if (!fs::exists(record)) return;
  const std::string trained = parse_text<Config>(read_text(record), record.string()).inputs().genotype();
  if (trained == retraining.config.inputs().genotype()) return;
  fs::path kept;
  for (int number = 1; kept.empty() || fs::exists(kept); ++number)
    kept = fmt::format("{}-earlier-{}", folder.string(), number);
  fs::rename(folder, kept);
  log("run: the genotype has changed; the earlier retraining is now in {}", kept.string());
}

// Both steps compare before they write, so that a run killed between two stages catches up and a finished one is
// untouched.
void publish_genotype(const fs::path& search, const fs::path& file) {
  const std::string text = genotype_text(read_genotype(search));
  const fs::path exported = search / "genotype.txtpb";
  if (fs::exists(file) && fs::exists(exported) && read_text(exported) == text) return;
  write_text(file, text);
  write_text(exported, text);
}

bool is_up_to_date(const fs::path& file, const fs::path& source) {
  return fs::exists(file) && fs::last_write_time(file) >= fs::last_write_time(source);
}

void publish_model(const fs::path& from, const fs::path& to) {
  if (is_up_to_date(to, from)) return;
  AtomicFile copy(to);
  fs::copy_file(from, copy.temporary(), fs::copy_options::overwrite_existing);
  copy.commit();
}

void run_all(const Arguments& arguments) {
  const StopRequest stop(arguments.max_seconds());
  Config config = arguments.config();
  if (arguments.all("train").size() == 1) config = for_language_model(config);
  const fs::path out = arguments.get("out");
  const Architecture space = space_of(config);
  if (space.has_budget() && config.retrain().parameters() > 0) {
    throw UsageError("a budget applies at --width, which --parameters would change. Give one of the two");
  }
  check_searchable(space, config.model(), config.search());
  check_size(space, config.model(), depth_of(config.retrain()));

  const CorpusRequest request = corpus_request(arguments, config);
  ranks::on_first([&] { prepare_corpus(request, out / "corpus.h5"); });
  Corpus corpus = Corpus::load(out / "corpus.h5");
  const Stage search = plan_search(config, corpus, out / "search");
  // Refuses a size that no genotype of the space could have now, not after the search.
  if (config.retrain().parameters() > 0) plan_retraining(config, corpus, "random");
  check_memory(search, corpus);
  const RunFolder folder(out, record_of(config, search, corpus));

  if (const Outcome outcome = run_stage(search, corpus, out / "search", stop); outcome == Outcome::kStopped) {
    return fail_if_interrupted(outcome);
  }
  const fs::path genotype = out / "genotype.txtpb";
  ranks::on_first([&] { publish_genotype(out / "search", genotype); });

  const Stage retraining = plan_retraining(config, corpus, genotype.string());
  ranks::on_first([&] { set_aside_if_stale(out / "retrain", retraining); });
  if (const Outcome outcome = run_stage(retraining, corpus, out / "retrain", stop); outcome == Outcome::kStopped) {
    return fail_if_interrupted(outcome);
  }
  if (!ranks::leave()) return;
  publish_model(out / "retrain" / "model.h5", folder.model());
  const std::string split = corpus.test.size() > 0 ? "test" : "valid";
  evaluate(folder.model(), std::move(corpus), split, config, arguments);
  if (const fs::path report = out / "report.html"; !is_up_to_date(report, folder.model())) {
    write_report(find_runs({out}), {config, split}, report);
    log("run: see {}", report.string());
  }
}

}  // namespace

Command run_command() {
  std::vector<Flag> flags = corpus_flags();
  flags.insert(flags.end(),
               {{"out", "RUN", "The run's folder; the same command again resumes it"},
                {"width", "N", "", {"model.width"}},
                {"layers", "N", "In each stack of the retrained model", {"retrain.layers"}},
                {"parameters", "COUNT", "Retrain at the width that comes nearest to this size, such as 10M"},
                {"beam", "N", "", {"decoding.beam"}}});
  std::ranges::copy(budget_flags(), std::back_inserter(flags));
  std::ranges::copy(scoring_flags(), std::back_inserter(flags));
  return {.name = "run",
          .summary = "Prepare, search, export, retrain, evaluate and report in one go",
          .example = "revdarts run --train train.en train.de --test test.en test.de --out runs/en-de",
          .flags = flags,
          .run = run_all,
          .on_ranks = true};
}

}  // namespace revdarts
