#include <iostream>
#include <nlohmann/json.hpp>

#include "experiments/commands/commands.h"
#include "support/line_reader.h"

namespace revdarts {
namespace {

void run_score(const Arguments& arguments) {
  const Config config = arguments.config();
  const std::string& name = arguments.get("reference");
  const auto [of_reference, of_input] = arguments.encodings();
  const std::vector<std::string> references = LineReader(name, {of_reference}).remaining_sentences();
  if (references.empty()) throw Error("{} has no lines to score against", name);
  const std::vector<std::string> hypotheses = LineReader::standard_input({of_input}).remaining_sentences();
  if (hypotheses.size() != references.size()) {
    throw Error("standard input has {} lines, but {} has {}", hypotheses.size(), name, references.size());
  }
  if (const std::string suited = suited_to(config.scoring(), references).tokenize();
      suited != config.scoring().tokenize()) {
    log("score: like sacreBLEU, this uses 13a, which finds few words in {}. Add --tokenize {}", name, suited);
  }
  print_scores(score(hypotheses, references, config.scoring()), arguments.has("json"));
}

}  // namespace

std::vector<Flag> scoring_flags() {
  return {{"tokenize", "13a|none|zh|char", "", {"scoring.tokenize"}},
          {"lowercase", "", "", {"scoring.lowercase"}},
          {"json", "", "Print the scores as one line of JSON"}};
}

void print_scores(const Scores& scores, bool as_json, const std::map<std::string, double>& more) {
  if (as_json) {
    Json all = {{"bleu", scores.bleu},
                {"chrf", scores.chrf},
                {"exact", scores.exact},
                {"bleu_signature", scores.bleu_signature},
                {"chrf_signature", scores.chrf_signature}};
    for (const auto& [name, value] : more) all[name] = value;
    std::cout << all << '\n';
    return;
  }
  std::cout << fmt::format("BLEU  {:6.2f}  {}\nchrF2 {:6.2f}  {}\nexact {:6.2f}\n", scores.bleu, scores.bleu_signature,
                           scores.chrf, scores.chrf_signature, scores.exact);
  for (const auto& [name, value] : more) std::cout << fmt::format("{} {:.2f}\n", name, value);
}

Command score_command() {
  std::vector<Flag> flags = scoring_flags();
  flags.insert(flags.begin(), {{"reference", "FILE", "The right translations, plain or gzipped"},
                               {"encoding", "NAME [NAME]",
                                "Of both texts, or of the reference and of standard input; UTF-8 by default"}});
  return {.name = "score",
          .summary = "Score standard input by BLEU, chrF and exact match",
          .example = "revdarts score --reference test.de < test.hyp",
          .flags = flags,
          .run = run_score};
}

}  // namespace revdarts
