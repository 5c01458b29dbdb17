#include "inference/latency.h"

#include <algorithm>

#include "inference/beam_search.h"
#include "support/progress.h"

namespace revdarts {

std::vector<double> time_translations(const Model& model, const TimedSentence& sentence, int runs) {
  Sentences sources;
  sources.append(Tokens(sentence.tokens, kFirstTextToken));
  const SourceBatch source = make_source_batch(sources, std::vector<int64_t>{0}, model.path().device);
  DecodingSettings settings = sentence.decoding;
  settings.set_min_length(sentence.tokens);

  std::vector<double> times;
  for (int run = 0; run <= runs; ++run) {
    const Stopwatch clock;
    beam_search(model, {source, {sentence.tokens}, settings});
    if (run > 0) times.push_back(1000 * clock.seconds());
  }
  std::ranges::sort(times);
  return times;
}

double latency_milliseconds(const Model& model, const TimedSentence& sentence) {
  constexpr int kRuns = 21;
  return time_translations(model, sentence, kRuns)[kRuns / 2];
}

}  // namespace revdarts
