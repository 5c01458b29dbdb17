#include "data/prepare.h"

#include <fmt/ranges.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "data/learn_vocabulary.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/random.h"
#include "support/settings.h"

namespace revdarts {
namespace {

using SourceHashes = std::unordered_set<uint64_t>;

uint64_t hash_of(const std::string& text) { return Checksum().add(text).value(); }

struct Survey {
  std::string checksum;
  std::vector<uint64_t> source_hashes;  // of the pairs with text on both sides
};

Survey survey(const ParallelText& text) {
  Survey result;
  Checksum checksum;
  for_each_pair(text, nullptr, [&](const TextPair& pair) {
    checksum.add(pair.source).add(pair.target);
    if (!pair.has_blank_side()) result.source_hashes.push_back(hash_of(pair.source));
  });
  if (result.source_hashes.empty()) {
    throw Error("{} and {} have no pair with text on both sides", text.source.string(), text.target.string());
  }
  result.checksum = checksum.hex();
  return result;
}

// Chooses by the source's text, not its line, so that no copy of a held-out sentence stays in the training pairs.
SourceHashes choose_held_out(std::vector<uint64_t> hashes, int64_t most) {
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  if (hashes.size() < 2)
    throw Error("the training text has one source sentence, so none can be held out. Give --valid");
  return {hashes.begin(), hashes.begin() + std::clamp<int64_t>(std::ssize(hashes) / 20, 1, most)};
}

Vocabulary learn_from_sample(const CorpusRequest& request, const SourceHashes& held_out, int64_t pairs) {
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  int64_t index = 0;
  for_each_pair(request.train, nullptr, [&](TextPair& pair) {
    if (pair.has_blank_side() || held_out.contains(hash_of(pair.source))) return;
    if (RandomKey().fold(index++).below(pairs) >= request.settings.vocabulary_sample() && !sources.empty()) return;
    sources.push_back(std::move(pair.source));
    targets.push_back(std::move(pair.target));
  });
  return learn_vocabulary(sources, targets, request.settings);
}

void append(Pairs& pairs, const TextPair& pair) {
  pairs.source.append(pair.source_tokens);
  pairs.target.append(pair.target_tokens);
}

// Nothing that will be scored is dropped for being hard.
void append_for_scoring(Pairs& pairs, const TextPair& pair) {
  if (pair.source.empty() && pair.target.empty()) return;
  append(pairs, pair);
  pairs.references.push_back(pair.target);
}

void encode_training_text(const CorpusRequest& request, const SourceHashes& held_out, Corpus& corpus) {
  const size_t max_length = request.settings.max_length();
  int64_t blank = 0;
  int64_t too_long = 0;
  for_each_pair(request.train, &corpus.vocabulary, [&](const TextPair& pair) {
    if (pair.source_tokens.empty() || pair.target_tokens.empty()) {
      ++blank;
    } else if (held_out.contains(hash_of(pair.source))) {
      append_for_scoring(corpus.valid, pair);
    } else if (std::max(pair.source_tokens.size(), pair.target_tokens.size()) > max_length) {
      ++too_long;
    } else {
      append(corpus.train, pair);
    }
  });
  const auto unknown = std::ranges::count(corpus.train.source.tokens, kUnknown) +
                       std::ranges::count(corpus.train.target.tokens, kUnknown);
  if (unknown > 0) log("prepare: {} training tokens are outside the vocabulary, and are read as unknown", unknown);
  if (blank > 0) log("prepare: dropped {} training pairs with a blank side", blank);
  if (too_long > 0) log("prepare: dropped {} training pairs beyond data.max_length, {} tokens", too_long, max_length);
}

Corpus load_if_same(const std::filesystem::path& path, const CorpusOrigin& origin) {
  Corpus corpus = Corpus::load(path);
  if (const auto changes = forbidden_changes(corpus.origin, origin); !changes.empty()) {
    throw UsageError("{} was prepared from other text or settings. Choose another --out, or delete it.\n  {}",
                     path.string(), fmt::join(changes, "\n  "));
  }
  log("prepare: {} is up to date", path.string());
  return corpus;
}

}  // namespace

Corpus prepare_corpus(const CorpusRequest& request, const std::filesystem::path& path) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, request.threads);
  const Survey train = survey(request.train);
  CorpusOrigin origin;
  *origin.mutable_data() = request.settings;
  make_explicit(origin);
  origin.set_train_text(train.checksum);
  if (request.valid) origin.set_valid_text(survey(*request.valid).checksum);
  if (request.test) origin.set_test_text(survey(*request.test).checksum);
  if (request.vocabulary) origin.set_reused_vocabulary(request.vocabulary->checksum());
  if (std::filesystem::exists(path)) return load_if_same(path, origin);

  const SourceHashes held_out =
      request.valid ? SourceHashes() : choose_held_out(train.source_hashes, request.settings.held_out());
  Corpus corpus{
      request.vocabulary ? *request.vocabulary : learn_from_sample(request, held_out, std::ssize(train.source_hashes)),
      origin};
  encode_training_text(request, held_out, corpus);
  const auto encode = [&](const std::optional<ParallelText>& text, Pairs& pairs) {
    if (text) for_each_pair(*text, &corpus.vocabulary, [&](const TextPair& pair) { append_for_scoring(pairs, pair); });
  };
  encode(request.valid, corpus.valid);
  encode(request.test, corpus.test);
  if (corpus.train.size() == 0 || corpus.usable(corpus.valid).empty()) {
    throw Error(
        "every {} pair has more than {} tokens on a side. Raise data.max_length, or put one sentence on each line",
        corpus.train.size() == 0 ? "training" : "validation", request.settings.max_length());
  }
  corpus.save(path);
  log("prepare: {} training, {} validation and {} test pairs, a vocabulary of {}", corpus.train.size(),
      corpus.valid.size(), corpus.test.size(), corpus.vocabulary.size());
  return corpus;
}

}  // namespace revdarts
