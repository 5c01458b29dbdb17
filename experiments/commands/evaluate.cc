#include <iostream>
#include <nlohmann/json.hpp>

#include "experiments/commands/commands.h"
#include "experiments/evaluation.h"
#include "experiments/stages.h"
#include "supernet/suitability.h"
#include "support/choices.h"
#include "training/loss.h"

namespace revdarts {
namespace {

void score_text(const Model& model, const Pairs& text, bool as_json) {
  const ScoreCounts counts = total(count_windows(model, text));
  const auto unknown = std::ranges::count(text.target.tokens, kUnknown);
  if (unknown > 0) log("evaluate: {} tokens are unknown to the model; the scores leave out what they were", unknown);
  if (!as_json) {
    std::cout << fmt::format("bits per character {:.4f}\nperplexity         {:.4f} for each token\n",
                             counts.bits_per_character(), counts.perplexity());
    return;
  }
  std::cout << Json{{"bits_per_character", counts.bits_per_character()},
                    {"perplexity", counts.perplexity()},
                    {"characters", text.characters},
                    {"tokens", text.target.tokens.size()},
                    {"unknown_tokens", unknown}}
            << '\n';
}

void run_evaluate(const Arguments& arguments) {
  const Config config = arguments.config();
  const std::string split = split_of(arguments);
  evaluate(arguments.operand(), Corpus::load(arguments.get("data")), split, config, arguments);
}

}  // namespace

std::string split_of(const Arguments& arguments) {
  std::string split = arguments.has("split") ? arguments.get("split") : "valid";
  if (split != "valid" && split != "test") {
    throw UsageError("unknown split \"{}\". {}", split, suggest(split, {"valid", "test"}));
  }
  return split;
}

void evaluate(const std::filesystem::path& model, Corpus corpus, const std::string& split, const Config& config,
              const Arguments& arguments) {
  const bool as_json = arguments.has("json");
  const StoredModel stored = load_for_inference(model, config);
  corpus = corpus_for(stored.card, model.string(), std::move(corpus));
  const Pairs& pairs = corpus.held_out(split);
  if (corpus.is_text()) {
    for (const char* flag : {"speed", "shortlist", "exit"}) {
      if (arguments.has(flag))
        throw UsageError("--{} is for translation, and {} is a language model", flag, model.string());
    }
    check_covers(stored.card.description.spec(), longest_padded_length(pairs));
    return score_text(*stored.model, pairs, as_json);
  }
  log("evaluate: {} {} pairs, beam {}", pairs.size(), split, config.decoding().beam());
  const std::optional<Shortlist> shortlist = shortlist_of(arguments, stored);
  const Evaluation found = evaluate_pairs(stored, pairs, config, shortlist);
  std::map<std::string, double> more;
  if (stored.model->exits().count() > 1) more["mean_exit"] = found.mean_exit;
  if (arguments.has("speed"))
    more["sentences_per_second"] = evaluate_pairs(stored, pairs, config, shortlist).sentences_per_second;
  print_scores(found.scores, as_json, more);
}

Command evaluate_command() {
  std::vector<Flag> flags = {{"data", "FILE", "A corpus with the model's vocabulary"},
                             {"split", "valid|test", "The text to score; valid by default"},
                             {"speed", "", "Translate it once more, and time that"}};
  std::ranges::copy(decoding_flags(), std::back_inserter(flags));
  std::ranges::copy(scoring_flags(), std::back_inserter(flags));
  return {.name = "evaluate",
          .summary = "Score a model on a corpus's validation or test text",
          .example = "revdarts evaluate runs/model --data corpus.h5 --split test",
          .operand = "MODEL",
          .flags = flags,
          .run = run_evaluate};
}

}  // namespace revdarts
