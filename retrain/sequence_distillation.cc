#include "retrain/sequence_distillation.h"

#include <algorithm>
#include <ranges>

#include "inference/translate.h"
#include "training/ranks.h"

namespace revdarts {
namespace {

// Enough to sort into full batches.
constexpr int64_t kSentencesAtOnce = 1000;
constexpr double kSecondsBetweenSaves = 60;

std::span<const Token> target_of(const Hypotheses& ranked, const Corpus& corpus) {
  const std::span tokens(ranked.front().tokens);
  return tokens.first(std::min<size_t>(tokens.size(), corpus.origin.data().max_length()));
}

// A student's loss on the true targets rises while its translations improve, and would choose an early, worse model.
Pairs taught_validation(const Translator& translator, const Corpus& corpus) {
  Pairs valid{.source = corpus.valid.source, .references = corpus.valid.references};
  for (const Hypotheses& ranked : translator(valid.source)) valid.target.append(target_of(ranked, corpus));
  return valid;
}

// Adds each rank's targets, in their order. A rank's own lie end to end, each with an end mark.
void append_targets(const Tokens& own, const Sentences& sources, Pairs& pairs) {
  for (const std::string& bytes :
       ranks::gather({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Token)})) {
    Tokens tokens(bytes.size() / sizeof(Token));
    std::ranges::copy(bytes, reinterpret_cast<char*>(tokens.data()));
    for (auto start = tokens.begin(); start != tokens.end();) {
      const auto end = std::find(start, tokens.end(), kEnd);
      pairs.source.append(sources[pairs.size()]);
      pairs.target.append({std::exchange(start, end + 1), end});
    }
  }
}

}  // namespace

std::optional<Corpus> distil_sequences(const StoredModel& teacher, const Corpus& corpus, int beam,
                                       const std::filesystem::path& file, const StopRequest& stop) {
  DecodingSettings settings;
  settings.set_beam(beam);
  settings.set_exit(Halting::NONE);
  const Translator translator(teacher.card, *teacher.model, settings);
  Corpus distilled =
      std::filesystem::exists(file)
          ? Corpus::load(file)
          : Corpus{corpus.vocabulary, corpus.origin, {}, taught_validation(translator, corpus), corpus.test};
  Pairs& pairs = distilled.train;
  const int64_t total = corpus.train.size();
  if (pairs.size() == total) return distilled;

  const SignalsAsStopRequests signals;
  Progress progress("teacher", pairs.size(), total);
  const auto save = [&] { ranks::on_first([&] { distilled.save(file); }); };
  Stopwatch since_saved;
  do {
    const int64_t first = std::min(total, pairs.size() + (ranks::own() * kSentencesAtOnce));
    const auto show = [&](int64_t done) { progress.update(first + done, "translating the training sources"); };
    Tokens own;
    for (const Hypotheses& ranked :
         translator(corpus.train.source.slice(first, std::min(total, first + kSentencesAtOnce)), show)) {
      std::ranges::copy(target_of(ranked, corpus), std::back_inserter(own));
      own.push_back(kEnd);
    }
    append_targets(own, corpus.train.source, pairs);
    if (!ranks::any(since_saved.seconds() >= kSecondsBetweenSaves)) continue;
    save();
    since_saved = {};
  } while (pairs.size() < total && !stop.due());
  save();
  if (pairs.size() == total) return distilled;
  log("teacher: stopped at sentence {} of {}. The same command resumes it", pairs.size(), total);
  return std::nullopt;
}

}  // namespace revdarts
