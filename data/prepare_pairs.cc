#include <algorithm>
#include <unordered_set>
#include <utility>

#include "data/corpus_makers.h"
#include "data/learn_vocabulary.h"
#include "data/parallel_text.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/random.h"

namespace revdarts {
namespace {

using SourceHashes = std::unordered_set<uint64_t>;

uint64_t hash_of(const std::string& text) { return Checksum().add(text).value(); }

ParallelText sides(const CorpusRequest& request, const TextFiles& files) {
  return {files[0], files[1], request.encodings};
}

struct Survey {
  std::string checksum;
  int64_t bytes = 0;
  std::vector<uint64_t> source_hashes;  // of the pairs with text on both sides
};

Survey survey(const ParallelText& text) {
  Survey result;
  Checksum checksum;
  for_each_pair(text, nullptr, [&](const TextPair& pair) {
    if (!pair.is_blank()) checksum.add(pair.source).add(pair.target);
    result.bytes += std::ssize(pair.source) + std::ssize(pair.target);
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

Vocabulary learn_from_sample(const CorpusRequest& request, const SourceHashes& held_out, const Survey& train) {
  const double share = std::min(request.settings.vocabulary_sample() / static_cast<double>(train.source_hashes.size()),
                                kSampleBytes / static_cast<double>(train.bytes));
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  int64_t index = 0;
  for_each_pair(sides(request, request.train), nullptr, [&](TextPair& pair) {
    if (pair.has_blank_side() || held_out.contains(hash_of(pair.source))) return;
    if (!RandomKey().fold(index++).chance(share) && !sources.empty()) return;
    sources.push_back(std::move(pair.source));
    targets.push_back(std::move(pair.target));
  });
  return learn_vocabulary(sources, targets, request.settings);
}

void append(Pairs& pairs, const TextPair& pair) {
  pairs.source.append(pair.source_tokens);
  pairs.target.append(pair.target_tokens);
}

int64_t longer_side(const TextPair& pair) {
  return std::max(std::ssize(pair.source_tokens), std::ssize(pair.target_tokens));
}

void append_for_scoring(Pairs& pairs, const TextPair& pair) {
  append(pairs, pair);
  pairs.references.push_back(pair.target);
}

// Nothing that was given to be scored is dropped for being hard.
Pairs encode_for_scoring(const CorpusRequest& request, const TextFiles& files, const Vocabulary& vocabulary) {
  const int64_t limit = std::max<int64_t>(kLongestSentence, request.settings.max_length());
  Pairs pairs;
  for_each_pair(sides(request, files), &vocabulary, [&](const TextPair& pair) {
    if (longer_side(pair) > limit) {
      throw Error("{}:{}: this line has {} tokens, and the limit is {}. Put one sentence on each line",
                  files[std::ssize(pair.source_tokens) > limit ? 0 : 1].string(), pair.line, longer_side(pair), limit);
    }
    if (!pair.is_blank()) append_for_scoring(pairs, pair);
  });
  return pairs;
}

// Returns the number of pairs that the sink got.
int64_t encode_training_text(const CorpusRequest& request, const SourceHashes& held_out, int64_t expected,
                             Corpus& corpus, const PairsSink& sink) {
  constexpr size_t kTokensAtOnce = size_t{1} << 21;
  const int64_t max_length = request.settings.max_length();
  int64_t blank = 0;
  int64_t too_long = 0;
  int64_t kept = 0;
  Pairs block;
  Progress progress("prepare", 0, expected);
  for_each_pair(sides(request, request.train), &corpus.vocabulary, [&](const TextPair& pair) {
    if (pair.source_tokens.empty() || pair.target_tokens.empty()) {
      ++blank;
    } else if (longer_side(pair) > max_length) {
      ++too_long;
    } else if (held_out.contains(hash_of(pair.source))) {
      append_for_scoring(corpus.valid, pair);
    } else {
      append(block, pair);
      progress.update(++kept, "encoding");
      if (block.source.tokens.size() >= kTokensAtOnce) sink(std::exchange(block, {}));
    }
  });
  sink(block);
  if (blank > 0) log("prepare: dropped {} training pairs with a blank side", blank);
  if (too_long > 0) log("prepare: dropped {} training pairs beyond data.max_length, {} tokens", too_long, max_length);
  return kept;
}

Corpus encode(const CorpusRequest& request, const Survey& train, const CorpusOrigin& origin, const PairsSink& sink) {
  const SourceHashes held_out =
      request.valid.empty() ? choose_held_out(train.source_hashes, request.settings.held_out()) : SourceHashes();
  Corpus corpus{request.vocabulary ? *request.vocabulary : learn_from_sample(request, held_out, train), origin};
  if (!request.valid.empty()) corpus.valid = encode_for_scoring(request, request.valid, corpus.vocabulary);
  if (!request.test.empty()) corpus.test = encode_for_scoring(request, request.test, corpus.vocabulary);
  const int64_t kept = encode_training_text(request, held_out, std::ssize(train.source_hashes), corpus, sink);
  if (kept == 0 || corpus.usable(corpus.valid).empty()) {
    throw Error(
        "every {} pair has more than {} tokens on a side. Raise data.max_length, or put one sentence on each line",
        kept == 0 ? "training" : "validation", request.settings.max_length());
  }
  return corpus;
}

}  // namespace

Surveyed survey_pairs(const CorpusRequest& request) {
  Survey train = survey(sides(request, request.train));
  CorpusOrigin checksums;
  checksums.set_train_text(train.checksum);
  if (!request.valid.empty()) checksums.set_valid_text(survey(sides(request, request.valid)).checksum);
  if (!request.test.empty()) checksums.set_test_text(survey(sides(request, request.test)).checksum);
  return {checksums, std::bind_front(encode, std::cref(request), std::move(train))};
}

}  // namespace revdarts
