#include "data/prepare.h"

#include <fmt/ranges.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>

#include "data/corpus_makers.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/settings.h"

namespace revdarts {
namespace {

void check_same(const std::filesystem::path& path, const CorpusOrigin& origin) {
  if (const auto changes = forbidden_changes(Corpus::load(path).origin, origin); !changes.empty()) {
    throw UsageError("{} was prepared from other text or settings. Choose another --out, or delete it.\n  {}",
                     path.string(), fmt::join(changes, "\n  "));
  }
  log("prepare: {} is up to date", path.string());
}

Corpus encode_and_report(const Surveyed& surveyed, const CorpusOrigin& origin, const PairsSink& sink) {
  int64_t train = 0;
  int64_t unknown = 0;
  Corpus corpus = surveyed.encode(origin, [&](const Pairs& pairs) {
    train += pairs.size();
    unknown += std::ranges::count(pairs.source.tokens, kUnknown) + std::ranges::count(pairs.target.tokens, kUnknown);
    sink(pairs);
  });
  if (unknown > 0) log("prepare: {} training tokens are outside the vocabulary, and are read as unknown", unknown);
  const std::string windows =
      fmt::format("windows of up to {} tokens for a language model", origin.data().max_length());
  log("prepare: {} training, {} validation and {} test {}, a vocabulary of {}", train, corpus.valid.size(),
      corpus.test.size(), corpus.is_text() ? windows : "pairs", corpus.vocabulary.size());
  return corpus;
}

}  // namespace

void prepare_corpus(const CorpusRequest& request, const std::filesystem::path& path) {
  for (const auto& [flag, files] : {std::pair{"valid", &request.valid}, {"test", &request.test}}) {
    if (files->empty() || files->size() == request.train.size()) continue;
    throw UsageError(
        "--train has {} and --{} has {}. Give each a source and a target, or one text for a language model",
        request.train.size() == 1 ? "one file" : "two files", flag, files->size() == 1 ? "one" : "two");
  }
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, request.threads);
  const Surveyed surveyed = request.train.size() == 1 ? survey_running_text(request) : survey_pairs(request);
  CorpusOrigin origin = surveyed.checksums;
  *origin.mutable_data() = request.settings;
  make_explicit(origin);
  if (request.vocabulary) origin.set_reused_vocabulary(request.vocabulary->checksum());
  if (std::filesystem::exists(path)) return check_same(path, origin);
  write_corpus(path, [&](const PairsSink& sink) { return encode_and_report(surveyed, origin, sink); });
}

}  // namespace revdarts
