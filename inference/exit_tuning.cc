#include "inference/exit_tuning.h"

#include <algorithm>

#include "inference/scores.h"
#include "inference/translate.h"

namespace revdarts {
namespace {

constexpr int kBisections = 5;
constexpr int64_t kMostSentences = 2000;

double cost_of(const Halting& halting, const Model& model) {
  double decoder = 0;
  for (const Parameter& parameter : model.weights().all()) {
    if (parameter.name.starts_with("decoder.")) decoder += static_cast<double>(parameter.size());
  }
  const auto output = static_cast<double>(model.output_layer().linear().weight->size());
  return (decoder * halting.mean_exit() / model.exits().count()) +
         (output * (halting.rule() == Halting::CONFIDENCE ? halting.mean_exit() : 1));
}

}  // namespace

std::vector<Halting> tune_halting(const ModelCard& card, const Model& model, const Pairs& pairs, double max_loss,
                                  int beam) {
  const int64_t count = std::min(pairs.size(), kMostSentences);
  const Sentences sources = pairs.source.slice(0, count);
  const std::vector references(pairs.references.begin(), pairs.references.begin() + count);
  const ScoringSettings scoring = suited_to({}, references);
  const auto measure = [&](Halting::Rule rule, double threshold) {
    DecodingSettings settings;
    settings.set_beam(beam);
    settings.set_exit(rule);
    settings.set_exit_threshold(threshold);
    const Translator translator(card, model, settings);
    const std::vector<Hypotheses> translations = translator(sources);
    Halting halting;
    halting.set_rule(rule);
    halting.set_threshold(threshold);
    halting.set_mean_exit(mean_exit(translations));
    halting.set_bleu(score(translator.best_lines(translations), references, scoring).bleu);
    return halting;
  };

  const Halting full = measure(Halting::NONE, 1);
  std::vector tuned{full};
  for (const Halting::Rule rule : {Halting::GEOMETRIC, Halting::MULTINOMIAL, Halting::SEQUENCE, Halting::CONFIDENCE}) {
    Halting best = full;
    best.set_rule(rule);
    double too_low = 0;
    for (int i = 0; i < kBisections; ++i) {
      const Halting tried = measure(rule, (too_low + best.threshold()) / 2);
      tried.bleu() >= full.bleu() - max_loss ? void(best = tried) : void(too_low = tried.threshold());
    }
    tuned.push_back(best);
  }
  std::ranges::stable_sort(tuned, {}, [&](const Halting& halting) { return cost_of(halting, model); });
  return tuned;
}

}  // namespace revdarts
