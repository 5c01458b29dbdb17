#include "retrain/sequence_distillation.h"

#include <algorithm>

#include "inference/translate.h"

namespace revdarts {
namespace {

// Enough to sort into full batches.
constexpr int64_t kSentencesAtOnce = 1000;
constexpr double kSecondsBetweenSaves = 60;

}  // namespace

std::optional<Corpus> distil_sequences(const StoredModel& teacher, const Corpus& corpus, int beam,
                                       const std::filesystem::path& file, const StopRequest& stop) {
  Corpus distilled = std::filesystem::exists(file)
                         ? Corpus::load(file)
                         : Corpus{corpus.vocabulary, corpus.origin, {}, corpus.valid, corpus.test};
  Pairs& pairs = distilled.train;
  const int64_t total = corpus.train.size();
  if (pairs.size() == total) return distilled;

  DecodingSettings settings;
  settings.set_beam(beam);
  settings.set_exit(Halting::NONE);
  const Translator translator(teacher.card, *teacher.model, settings);
  const SignalsAsStopRequests signals;
  Progress progress("teacher", pairs.size(), total);
  Stopwatch since_saved;
  do {
    const int64_t first = pairs.size();
    const auto show = [&](int64_t done) { progress.update(first + done, "translating the training sources"); };
    for (Hypotheses& ranked :
         translator(corpus.train.source.slice(first, std::min(total, first + kSentencesAtOnce)), show)) {
      Tokens& target = ranked.front().tokens;
      target.resize(std::min<size_t>(target.size(), corpus.origin.data().max_length()));
      pairs.source.append(corpus.train.source[pairs.size()]);
      pairs.target.append(target);
    }
    if (since_saved.seconds() < kSecondsBetweenSaves) continue;
    distilled.save(file);
    since_saved = {};
  } while (pairs.size() < total && !stop.due());
  distilled.save(file);
  if (pairs.size() == total) return distilled;
  log("teacher: stopped at sentence {} of {}. The same command resumes it", pairs.size(), total);
  return std::nullopt;
}

}  // namespace revdarts
