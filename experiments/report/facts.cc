#include "experiments/report/facts.h"

#include <nlohmann/json.hpp>

#include "data/batches.h"
#include "experiments/evaluation.h"
#include "experiments/genotypes.h"
#include "experiments/stages.h"
#include "inference/profile.h"
#include "inference/translate.h"
#include "search_spaces/drawing.h"
#include "supernet/suitability.h"
#include "support/text_format.h"
#include "training/history.h"
#include "training/loss.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kSamples = 8;

Json stage_facts(const fs::path& folder) {
  const Hdf5Reader checkpoint(folder / "checkpoint.h5", kModelFormat);
  const ModelCard card = ModelCard::load(checkpoint);
  return {{"name", parse_text<Config>(card.config, checkpoint.name()).inputs().command()},
          {"step", card.description.step()},
          {"planned_steps", planned_steps(checkpoint)},
          {"candidates", candidate_names(card.description.architecture())},
          {"history", read_history(folder / "metrics.jsonl")}};
}

// Evenly spaced, so that nobody has chosen them.
Json samples_of(const StoredModel& stored, const Pairs& pairs, const DecodingSettings& settings) {
  const Vocabulary& vocabulary = stored.card.vocabulary;
  const Translator translator(stored.card, *stored.model, settings);
  const int64_t count = std::min(kSamples, pairs.size());
  Json samples;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t pair = i * pairs.size() / count;
    const Hypothesis best = translator(pairs.source.slice(pair, pair + 1)).front().front();
    Json sample = {{"source", vocabulary.decode(Side::kSource, pairs.source[pair])},
                   {"reference", pairs.references[pair]},
                   {"translation", translator.text(best)}};
    for (size_t t = 0; stored.model->exits().count() > 1 && t < best.tokens.size(); ++t)
      sample["exits"].push_back({{"token", vocabulary.text_of(best.tokens[t])}, {"layer", best.exits[t] + 1}});
    samples.push_back(sample);
  }
  return samples;
}

Json scored(const StoredModel& stored, const std::string& name, Corpus corpus, const ReportScoring& scoring) {
  const std::string checksum = corpus.checksum();
  corpus = corpus_for(stored.card, name, std::move(corpus));
  const Pairs& pairs = corpus.held_out(scoring.split);
  Json facts = {{"scored_on", fmt::format("{} {} {} of corpus {}", pairs.size(), scoring.split,
                                          corpus.is_text() ? "windows" : "pairs", checksum)}};
  if (corpus.is_text()) {
    check_covers(stored.card.description.spec(), longest_padded_length(pairs));
    const ScoreCounts counts = total(count_windows(*stored.model, pairs));
    facts["scores"] = {{"bits per character", counts.bits_per_character()}, {"perplexity", counts.perplexity()}};
    return facts;
  }
  // These come first, and warm the model up for its timing.
  facts["samples"] = samples_of(stored, pairs, scoring.config.decoding());
  const auto [scores, mean_exit, speed] = evaluate_pairs(stored, pairs, scoring.config);
  facts["scores"] = {{"BLEU", scores.bleu}, {"chrF", scores.chrf}, {"exact", scores.exact}};
  facts["method"] = fmt::format("beam {}, BLEU {}", scoring.config.decoding().beam(), scores.bleu_signature);
  facts["sentences_per_second"] = speed;
  if (stored.model->exits().count() > 1) facts["mean_exit"] = mean_exit;
  return facts;
}

}  // namespace

Json facts_of(const ReportedRun& run, const ReportScoring& scoring) {
  const fs::path file = find_model(run.path);
  const StoredModel stored = StoredModel::load({file, kModelFormat}, kernels::inference_path(scoring.config.compute()),
                                               scoring.config.decoding().rounds());
  Json facts = {{"name", run.path.string()},
                {"recipe", run.recipe},
                {"step", stored.card.description.step()},
                {"genotype", draw_svg(read_genotype(file))},
                {"stages", Json::array()}};
  for (const fs::path& stage : run.stages) facts["stages"].push_back(stage_facts(stage));
  if (!stored.model->mixtures().empty()) return facts;

  int64_t bytes = 0;
  for (const PartCost& part : part_costs(stored)) bytes += part.stored_bytes;
  facts.update({{"parameters", stored.model->weights().count()}, {"bytes", bytes}});
  if (const fs::path own = run.path / "corpus.h5"; scoring.corpus || fs::exists(own))
    facts.update(scored(stored, run.path.string(), scoring.corpus ? *scoring.corpus : Corpus::load(own), scoring));
  return facts;
}

}  // namespace revdarts
