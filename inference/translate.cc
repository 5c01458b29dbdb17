#include "inference/translate.h"

#include <algorithm>
#include <cmath>

#include "data/batches.h"
#include "inference/beam_search.h"
#include "support/progress.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

// Short sources have the most varied ratios.
constexpr int64_t kSpareTokens = 10;

}  // namespace

std::vector<Tokens> translate_tokens(const StoredModel& stored, const Sentences& sources, int64_t first, int64_t last,
                                     const DecodingSettings& settings,
                                     const std::function<void(int64_t)>& on_progress) {
  const auto length = [&](int64_t index) { return sources.length(index); };
  const auto max_length = [&](int64_t index) {
    return std::lround(stored.card.description.length_ratio() * static_cast<double>(length(index))) + kSpareTokens;
  };
  Indices order;
  for (int64_t i = first; i < last; ++i) {
    if (length(i) > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, length);

  std::vector<Tokens> translations(last - first);
  int64_t done = last - std::ssize(order);
  for (const Indices& batch : cut_into_batches(order, length, settings.batch_tokens() / settings.beam())) {
    std::vector<int64_t> max_lengths(batch.size());
    std::ranges::transform(batch, max_lengths.begin(), max_length);
    const SourceBatch source = make_source_batch(sources, batch, stored.model->path().device);
    std::vector<Tokens> results = beam_search(*stored.model, source, max_lengths, settings);
    for (size_t i = 0; i < batch.size(); ++i) translations[batch[i] - first] = std::move(results[i]);
    on_progress(done += std::ssize(batch));
  }
  return translations;
}

std::vector<std::string> translate(const StoredModel& stored, const Sentences& sources,
                                   const DecodingSettings& settings) {
  Progress progress("translate", 0, sources.size());
  const auto show = [&](int64_t done) { progress.update(done, fmt::format("beam {}", settings.beam())); };
  std::vector<std::string> lines;
  for (const Tokens& tokens : translate_tokens(stored, sources, 0, sources.size(), settings, show)) {
    lines.push_back(stored.card.vocabulary.decode(Side::kTarget, tokens));
  }
  return lines;
}

std::vector<std::string> translate(const StoredModel& stored, const std::vector<std::string>& lines,
                                   const DecodingSettings& settings) {
  Sentences sources;
  for (const std::string& line : lines) sources.append(stored.card.vocabulary.encode(Side::kSource, normalize(line)));
  return translate(stored, sources, settings);
}

double length_ratio(const Pairs& pairs) {
  std::vector<double> ratios(pairs.size());
  for (int64_t i = 0; i < pairs.size(); ++i) {
    ratios[i] =
        static_cast<double>(pairs.target.length(i) - kSpareTokens) / static_cast<double>(pairs.source.length(i));
  }
  // One pair in a thousand may be misaligned.
  const auto quantile = ratios.end() - 1 - (std::ssize(ratios) / 1000);
  std::ranges::nth_element(ratios, quantile);
  return std::max(ModelDescription().length_ratio(), *quantile);
}

}  // namespace revdarts
