#include "inference/scores.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "inference/score_tokenizer.h"
#include "support/error.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

using Overlap = ScoreCounts::Overlap;

Overlap overlap(const Words& hypothesis, const Words& reference, size_t n) {
  using Gram = std::span<const std::u32string>;
  const auto less = [](Gram a, Gram b) { return std::ranges::lexicographical_compare(a, b); };
  std::map<Gram, int, decltype(less)> unmatched;
  Overlap counts;
  for (size_t i = 0; i + n <= reference.size(); ++i) {
    ++counts.reference;
    ++unmatched[Gram(reference).subspan(i, n)];
  }
  for (size_t i = 0; i + n <= hypothesis.size(); ++i) {
    ++counts.hypothesis;
    if (unmatched[Gram(hypothesis).subspan(i, n)]-- > 0) ++counts.matches;
  }
  return counts;
}

const char* casing(const ScoringSettings& settings) { return settings.lowercase() ? "lc" : "mixed"; }

}  // namespace

Overlap& Overlap::operator+=(const Overlap& other) {
  hypothesis += other.hypothesis;
  reference += other.reference;
  matches += other.matches;
  return *this;
}

ScoreCounts& ScoreCounts::operator+=(const ScoreCounts& other) {
  for (size_t n = 0; n < words.size(); ++n) words[n] += other.words[n];
  for (size_t n = 0; n < characters.size(); ++n) characters[n] += other.characters[n];
  exact_lines += other.exact_lines;
  lines += other.lines;
  nats += other.nats;
  tokens += other.tokens;
  text_characters += other.text_characters;
  return *this;
}

// Papineni et al. 2002. Each order without a match counts half as much of one as the last such order did.
double ScoreCounts::bleu() const {
  if (words.front().matches == 0 || words.back().hypothesis == 0) return 0;
  double log_precisions = 0;
  double smoothed_match = 1;
  for (const Overlap& order : words) {
    if (order.matches == 0) smoothed_match /= 2;
    log_precisions += std::log((order.matches == 0 ? smoothed_match : order.matches) / order.hypothesis);
  }
  const double log_brevity = std::min(0.0, 1 - (words.front().reference / words.front().hypothesis));
  return 100 * std::exp(log_brevity + (log_precisions / static_cast<double>(words.size())));
}

// Popović 2015, averaged over the orders that both sides have.
double ScoreCounts::chrf() const {
  double precision = 0;
  double recall = 0;
  double used = 0;
  for (const Overlap& order : characters) {
    if (order.hypothesis == 0 || order.reference == 0) continue;
    precision += order.matches / order.hypothesis;
    recall += order.matches / order.reference;
    ++used;
  }
  if (precision == 0) return 0;
  constexpr double kWeight = 2 * 2;  // of recall
  return 100 * (1 + kWeight) * precision * recall / ((kWeight * precision) + recall) / used;
}

std::vector<ScoreCounts> count_lines(const std::vector<std::string>& hypotheses,
                                     const std::vector<std::string>& references, const ScoringSettings& settings) {
  if (hypotheses.size() != references.size() || references.empty()) {
    throw Error("cannot score {} lines against {} references", hypotheses.size(), references.size());
  }
  const ScoreTokenizer words = score_tokenizer(settings.tokenize());
  const ScoreTokenizer characters = score_tokenizer("char");
  const ScoreTokenizer spaced = score_tokenizer("none");
  const auto read = [&](const std::string& line) {
    return to_code_points(settings.lowercase() ? lowercase(line) : line);
  };

  std::vector<ScoreCounts> lines(references.size(), {.lines = 1});
  for (size_t i = 0; i < references.size(); ++i) {
    ScoreCounts& line = lines[i];
    const std::u32string hypothesis = read(hypotheses[i]);
    const std::u32string reference = read(references[i]);
    const std::pair by_word(words(hypothesis), words(reference));
    for (size_t n = 1; n <= line.words.size(); ++n) line.words[n - 1] = overlap(by_word.first, by_word.second, n);
    const std::pair by_character(characters(hypothesis), characters(reference));
    // chrF does not charge a line for an order that its reference is too short to have.
    for (size_t n = 1; n <= std::min(line.characters.size(), by_character.second.size()); ++n) {
      line.characters[n - 1] = overlap(by_character.first, by_character.second, n);
    }
    line.exact_lines = spaced(hypothesis) == spaced(reference) ? 1 : 0;
  }
  return lines;
}

ScoreCounts total(const std::vector<ScoreCounts>& lines) {
  ScoreCounts sum;
  for (const ScoreCounts& line : lines) sum += line;
  return sum;
}

ScoringSettings suited_to(ScoringSettings settings, const std::vector<std::string>& references) {
  if (settings.has_tokenize()) return settings;
  int64_t all = 0;
  int64_t han = 0;
  int64_t others_unspaced = 0;  // kana, Thai and Lao
  for (const std::string& line : references) {
    for (const char32_t c : to_code_points(line)) {
      ++all;
      if (c >= 0x4E00 && c <= 0x9FFF) ++han;
      if ((c >= 0x3040 && c <= 0x30FF) || (c >= 0x0E00 && c <= 0x0EFF)) ++others_unspaced;
    }
  }
  if (2 * (han + others_unspaced) > all) settings.set_tokenize(10 * others_unspaced > all ? "char" : "zh");
  return settings;
}

std::string bleu_signature(const ScoringSettings& settings) {
  return fmt::format("nrefs:1|case:{}|eff:no|tok:{}|smooth:exp", casing(settings), settings.tokenize());
}

std::string chrf_signature(const ScoringSettings& settings) {
  return fmt::format("nrefs:1|case:{}|eff:yes|nc:6|nw:0|space:no", casing(settings));
}

Scores score(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references,
             const ScoringSettings& settings) {
  const ScoreCounts counts = total(count_lines(hypotheses, references, settings));
  return {counts.bleu(), counts.chrf(), counts.exact(), bleu_signature(settings), chrf_signature(settings)};
}

}  // namespace revdarts
