#include "data/corpus.h"

#include <algorithm>

#include "support/checksum.h"
#include "support/error.h"
#include "support/text_format.h"

namespace revdarts {
namespace {

Sentences load_sentences(const Hdf5Reader& file, const std::string& group, int64_t vocabulary_size) {
  Sentences sentences{file.get<Token>(group + "/tokens"), file.get<int64_t>(group + "/offsets")};
  const auto& [tokens, offsets] = sentences;
  const bool whole = !offsets.empty() && offsets.front() == 0 && offsets.back() == std::ssize(tokens) &&
                     std::ranges::is_sorted(offsets) &&
                     std::ranges::all_of(tokens, [&](Token token) { return token > 0 && token < vocabulary_size; });
  if (!whole) throw Error("{} is damaged: \"{}\" does not hold sentences of its vocabulary", file.name(), group);
  return sentences;
}

Pairs load_pairs(const Hdf5Reader& file, const std::string& group, int64_t vocabulary_size) {
  Pairs pairs{load_sentences(file, group + "/source", vocabulary_size),
              load_sentences(file, group + "/target", vocabulary_size), file.get_lines(group + "/references")};
  file.get(group + "/characters", &pairs.characters, {1});
  const int64_t translated = pairs.is_text() ? 0 : pairs.size();
  if (pairs.source.size() != translated || std::ssize(pairs.references) != (group == "train" ? 0 : translated)) {
    throw Error("{} is damaged: the sides of \"{}\" differ in length", file.name(), group);
  }
  return pairs;
}

void append_sentences(Hdf5Writer& file, const std::string& group, const Sentences& sentences) {
  const int64_t earlier = file.appended(group + "/tokens");
  const int written = file.appended(group + "/offsets") > 0 ? 1 : 0;
  std::vector<int64_t> offsets(sentences.offsets.begin() + written, sentences.offsets.end());
  for (int64_t& offset : offsets) offset += earlier;
  file.append<Token>(group + "/tokens", sentences.tokens);
  file.append<int64_t>(group + "/offsets", offsets);
}

void append_pairs(Hdf5Writer& file, const std::string& group, const Pairs& pairs) {
  append_sentences(file, group + "/source", pairs.source);
  append_sentences(file, group + "/target", pairs.target);
}

void finish_corpus(Hdf5Writer& file, const Corpus& corpus) {
  corpus.vocabulary.save(file);
  file.put_text("origin", to_text(corpus.origin));
  for (const auto& [group, pairs] : {std::pair<std::string, const Pairs*>{"train", &corpus.train},
                                     {"valid", &corpus.valid},
                                     {"test", &corpus.test}}) {
    append_pairs(file, group, *pairs);
    file.put_lines(group + "/references", pairs->references);
    file.put(group + "/characters", &pairs->characters, {1});
  }
}

}  // namespace

Sentences Sentences::slice(int64_t first, int64_t end) const {
  Sentences some;
  for (int64_t i = first; i < end; ++i) some.append((*this)[i]);
  return some;
}

Corpus Corpus::load(const std::filesystem::path& path) {
  const Hdf5Reader file(path, kCorpusFormat);
  Corpus corpus{Vocabulary::load(file), parse_text<CorpusOrigin>(file.get_text("origin"), file.name())};
  corpus.train = load_pairs(file, "train", corpus.vocabulary.size());
  corpus.valid = load_pairs(file, "valid", corpus.vocabulary.size());
  corpus.test = load_pairs(file, "test", corpus.vocabulary.size());
  if (corpus.usable(corpus.train).empty() || corpus.usable(corpus.valid).empty()) {
    throw Error("{} is damaged: it has nothing to train or to validate on", file.name());
  }
  return corpus;
}

void Corpus::save(const std::filesystem::path& path) const {
  write_hdf5(path, kCorpusFormat, [&](Hdf5Writer& file) { finish_corpus(file, *this); });
}

void write_corpus(const std::filesystem::path& path, const std::function<Corpus(const PairsSink&)>& make) {
  write_hdf5(path, kCorpusFormat, [&](Hdf5Writer& file) {
    finish_corpus(file, make([&](const Pairs& pairs) { append_pairs(file, "train", pairs); }));
  });
}

std::string Corpus::checksum() const {
  Checksum checksum;
  checksum.add(vocabulary.checksum());
  for (const Pairs* pairs : {&train, &valid, &test}) {
    for (const Sentences* side : {&pairs->source, &pairs->target}) {
      checksum.add(std::as_bytes(std::span(side->tokens))).add(std::as_bytes(std::span(side->offsets)));
    }
  }
  return checksum.hex();
}

std::vector<int64_t> Corpus::token_counts() const {
  std::vector<int64_t> counts(vocabulary.size());
  for (const Sentences* side : {&train.source, &train.target}) {
    for (const Token token : side->tokens) ++counts[token];
  }
  return counts;
}

const Pairs& Corpus::held_out(std::string_view split) const {
  const Pairs& pairs = split == "test" ? test : valid;
  if (pairs.size() == 0) {
    throw Error("the corpus has no {0} {1}. Prepare it with --{0} {2}", split, is_text() ? "text" : "pairs",
                is_text() ? "TEXT" : "SRC TGT");
  }
  return pairs;
}

std::vector<int64_t> Corpus::usable(const Pairs& pairs) const {
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < pairs.size(); ++i) {
    const auto [shorter, longer] =
        std::minmax({(pairs.is_text() ? pairs.target : pairs.source).length(i), pairs.target.length(i)});
    if (shorter > 0 && longer <= origin.data().max_length()) indices.push_back(i);
  }
  return indices;
}

}  // namespace revdarts
