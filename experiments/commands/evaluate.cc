#include "experiments/commands/commands.h"
#include "inference/translate.h"
#include "support/choices.h"

namespace revdarts {
namespace {

void run_evaluate(const Arguments& arguments) {
  const Config config = arguments.config();
  const std::string split = split_of(arguments);
  evaluate(arguments.operand(), Corpus::load(arguments.get("data")), split, config, arguments.has("json"));
}

}  // namespace

std::string split_of(const Arguments& arguments) {
  std::string split = arguments.has("split") ? arguments.get("split") : "valid";
  if (split != "valid" && split != "test") {
    throw UsageError("unknown split \"{}\". {}", split, suggest(split, {"valid", "test"}));
  }
  return split;
}

void evaluate(const std::filesystem::path& model, const Corpus& corpus, const std::string& split, const Config& config,
              bool as_json) {
  const Pairs& pairs = corpus.held_out(split);
  const StoredModel stored = load_for_inference(model, config);
  check_vocabulary(stored.card, model.string(), corpus.vocabulary);
  log("evaluate: {} {} pairs, beam {}", pairs.size(), split, config.decoding().beam());
  print_scores(score(translate(stored, pairs.source, config.decoding()), pairs.references, config.scoring()), as_json);
}

Command evaluate_command() {
  std::vector<Flag> flags = {{"data", "FILE", "A corpus with the model's vocabulary"},
                             {"split", "valid|test", "The pairs to translate; valid by default"},
                             {"beam", "N", "", {"decoding.beam"}}};
  std::ranges::copy(scoring_flags(), std::back_inserter(flags));
  return {.name = "evaluate",
          .summary = "Translate and score a corpus's validation or test pairs",
          .example = "revdarts evaluate runs/model --data corpus.h5 --split test",
          .operand = "MODEL",
          .flags = flags,
          .run = run_evaluate};
}

}  // namespace revdarts
