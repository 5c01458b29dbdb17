#include "inference/translate.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "data/batches.h"
#include "inference/halting.h"
#include "kernels/one_thread.h"
#include "support/progress.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

// Short sources have the most varied ratios.
constexpr int64_t kSpareTokens = 10;

// On a GPU a step takes about as long for many hypotheses as for few.
int64_t batch_tokens_of(const DecodingSettings& settings, const kernels::Path& path) {
  constexpr int64_t kOnGpu = 32768;
  return path.device.is_cpu() || settings.has_batch_tokens() ? settings.batch_tokens() : kOnGpu;
}

// Calls `work` on each batch, in their order as threads come free.
void side_by_side(const std::vector<Indices>& batches, int threads, const std::function<void(const Indices&)>& work) {
  std::atomic<size_t> next = 0;
  tbb::task_arena(threads).execute([&] {
    tbb::parallel_for(
        size_t{0}, batches.size(),
        [&](size_t /*turn*/) {
          const kernels::OneThread one_thread;
          work(batches[next++]);
        },
        tbb::simple_partitioner());
  });
}

}  // namespace

Translator::Translator(const ModelCard& card, const Model& model, const DecodingSettings& settings,
                       const Shortlist* shortlist)
    : card_(&card),
      model_(&model),
      settings_(settings),
      halting_(halting_for(card.description, settings)),
      shortlist_(shortlist) {}

int64_t Translator::max_length(int64_t source_length) const {
  if (settings_.max_length() > 0) return settings_.max_length();
  const int64_t likely = std::lround(card_->description.length_ratio() * static_cast<double>(source_length));
  return std::min(likely + kSpareTokens, 2 * longest_source());
}

BeamRequest Translator::request_for(const Sentences& sources, const Indices& batch) const {
  BeamRequest request{make_source_batch(sources, batch, model_->path().device), {}, settings_, halting_};
  for (const int64_t index : batch) request.max_lengths.push_back(max_length(sources.length(index)));
  if (shortlist_ != nullptr) request.shortlist = shortlist_->for_sources(sources, batch);
  return request;
}

std::vector<Hypotheses> Translator::operator()(const Sentences& sources,
                                               const std::function<void(int64_t)>& on_progress) const {
  const auto length = [&](int64_t index) { return sources.length(index); };
  Indices order;
  for (int64_t i = 0; i < sources.size(); ++i) {
    if (length(i) > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, length);
  std::vector<Indices> batches =
      cut_into_batches(order, length, batch_tokens_of(settings_, model_->path()) / settings_.beam());
  // The longest first, so that the threads end together.
  std::ranges::reverse(batches);

  std::vector<Hypotheses> translations(sources.size(), Hypotheses(1));
  int64_t done = sources.size() - std::ssize(order);
  std::mutex progress;
  const auto work = [&](const Indices& batch) {
    std::vector<Hypotheses> found = beam_search(*model_, request_for(sources, batch));
    for (size_t i = 0; i < batch.size(); ++i) translations[batch[i]] = std::move(found[i]);
    const std::scoped_lock lock(progress);
    if (on_progress) on_progress(done += std::ssize(batch));
  };
  if (model_->path().device.is_cpu() && batches.size() > 1) {
    side_by_side(batches, std::min(at::get_num_threads(), tbb::info::default_concurrency()), work);
  } else {
    std::ranges::for_each(batches, work);
  }
  return translations;
}

std::vector<Hypotheses> Translator::with_progress(const Sentences& sources) const {
  if (sources.size() == 1) return (*this)(sources);
  Progress progress("translate", 0, sources.size());
  return (*this)(sources, [&](int64_t done) { progress.update(done, fmt::format("beam {}", settings_.beam())); });
}

Sentences Translator::encode(const std::vector<std::string>& lines) const {
  Sentences sources;
  for (const std::string& line : lines) sources.append(card_->vocabulary.encode(Side::kSource, normalize_source(line)));
  return sources;
}

std::vector<std::string> Translator::best_lines(const std::vector<Hypotheses>& translations) const {
  std::vector<std::string> lines(translations.size());
  std::ranges::transform(translations, lines.begin(), [&](const Hypotheses& ranked) { return text(ranked.front()); });
  return lines;
}

std::vector<std::string> translate(const StoredModel& stored, const Sentences& sources,
                                   const DecodingSettings& settings) {
  const Translator translator(stored.card, *stored.model, settings);
  return translator.best_lines(translator.with_progress(sources));
}

double mean_exit(const std::vector<Hypotheses>& translations) {
  double sum = 0;
  double count = 0;
  for (const Hypotheses& ranked : translations) {
    for (const int exit : ranked.front().exits) sum += exit + 1;
    count += static_cast<double>(ranked.front().exits.size());
  }
  return sum / std::max(1.0, count);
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
