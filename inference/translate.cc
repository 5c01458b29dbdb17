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

std::vector<std::string> translate(const StoredModel& stored, const Sentences& sources,
                                   const DecodingSettings& settings) {
  const auto length = [&](int64_t index) { return sources.length(index); };
  const auto max_length = [&](int64_t index) {
    return std::lround(stored.card.description.length_ratio() * static_cast<double>(length(index))) + kSpareTokens;
  };
  Indices order;
  for (int64_t i = 0; i < sources.size(); ++i) {
    if (length(i) > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, length);

  std::vector<std::string> lines(sources.size());
  Progress progress("translate", 0, std::ssize(order));
  int64_t done = 0;
  for (const Indices& batch : cut_into_batches(order, length, settings.batch_tokens() / settings.beam())) {
    std::vector<int64_t> max_lengths(batch.size());
    std::ranges::transform(batch, max_lengths.begin(), max_length);
    const SourceBatch source = make_source_batch(sources, batch, stored.model->path().device);
    const std::vector<Tokens> results = beam_search(*stored.model, source, max_lengths, settings);
    for (size_t i = 0; i < batch.size(); ++i)
      lines[batch[i]] = stored.card.vocabulary.decode(Side::kTarget, results[i]);
    progress.update(done += std::ssize(batch), fmt::format("beam {}", settings.beam()));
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
