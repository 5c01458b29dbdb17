#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "data/corpus_makers.h"
#include "data/learn_vocabulary.h"
#include "data/running_text.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/random.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

struct Texts {
  std::string train;
  std::string valid;
  std::string test;
};

std::string read(const CorpusRequest& request, const TextFiles& files) {
  if (files.empty()) return {};
  std::string text = read_running_text(files.front(), request.encodings.front());
  if (text.empty()) throw Error("{} has no text", files.front().string());
  return text;
}

// The last twentieth, and no more than a megabyte. Lines from all over would have their neighbours in the training
// text.
void hold_out_the_end(Texts& texts) {
  const size_t size = std::min<size_t>(texts.train.size() / 20, 1'000'000);
  const size_t cut = next_cut(texts.train, texts.train.size() - size, size / 2);
  texts.valid = texts.train.substr(cut);
  texts.train.resize(cut);
  if (texts.valid.empty()) throw Error("the training text is too short to hold some of it out. Give --valid");
}

Vocabulary learn_from(std::string_view text, DataSettings settings) {
  // SentencePiece skips long lines, and a whole book may be one.
  constexpr size_t kPassageBytes = 2048;
  std::vector<std::string> passages;
  for (const auto line : std::views::split(text, '\n')) {
    for (std::string_view rest(line.begin(), line.end()); !rest.empty(); rest.remove_prefix(passages.back().size())) {
      passages.emplace_back(rest.substr(0, next_cut(rest, kPassageBytes, kPassageBytes)));
    }
  }
  shuffle(passages, {});
  const double share = std::min(1.0, kSampleBytes / static_cast<double>(text.size()));
  passages.resize(
      std::min<size_t>(std::llround(share * static_cast<double>(passages.size())), settings.vocabulary_sample()));
  settings.set_source_units(settings.target_units());
  return learn_vocabulary({}, passages, settings);
}

Pairs windows_of(std::string_view text, const Vocabulary& vocabulary, size_t length) {
  const Tokens tokens = encode_running_text(vocabulary, text);
  Pairs windows{.characters = std::ssize(to_code_points(text))};
  for (size_t first = 0; first < tokens.size(); first += length) {
    windows.target.append(std::span(tokens).subspan(first, std::min(length, tokens.size() - first)));
  }
  return windows;
}

Corpus encode(const CorpusRequest& request, const Texts& texts, const CorpusOrigin& origin, const PairsSink& sink) {
  const Vocabulary vocabulary = request.vocabulary ? *request.vocabulary : learn_from(texts.train, request.settings);
  const auto windows = [&](const std::string& text) {
    return windows_of(text, vocabulary, request.settings.max_length());
  };
  const Pairs train = windows(texts.train);
  sink(train);
  return {vocabulary, origin, {.characters = train.characters}, windows(texts.valid), windows(texts.test)};
}

}  // namespace

Surveyed survey_running_text(const CorpusRequest& request) {
  Texts texts{read(request, request.train), read(request, request.valid), read(request, request.test)};
  CorpusOrigin checksums;
  checksums.set_train_text(Checksum().add(texts.train).hex());
  if (!request.valid.empty()) checksums.set_valid_text(Checksum().add(texts.valid).hex());
  if (!request.test.empty()) checksums.set_test_text(Checksum().add(texts.test).hex());
  if (request.valid.empty()) hold_out_the_end(texts);
  return {checksums, std::bind_front(encode, std::cref(request), std::move(texts))};
}

}  // namespace revdarts
