#include "experiments/evaluation.h"

#include "inference/translate.h"
#include "support/progress.h"

namespace revdarts {

Evaluation evaluate_pairs(const StoredModel& stored, const Pairs& pairs, const Config& config,
                          const std::optional<Shortlist>& shortlist) {
  const Translator translator(stored.card, *stored.model, config.decoding(), shortlist ? &*shortlist : nullptr);
  const Stopwatch clock;
  const std::vector<Hypotheses> translations = translator.with_progress(pairs.source);
  const double seconds = clock.seconds();
  return {score(translator.best_lines(translations), pairs.references, suited_to(config.scoring(), pairs.references)),
          mean_exit(translations), static_cast<double>(pairs.size()) / seconds};
}

}  // namespace revdarts
