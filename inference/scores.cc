#include "inference/scores.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>

#include "inference/score_tokenizer.h"
#include "support/error.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

constexpr size_t kBleuOrders = 4;
constexpr size_t kChrfOrders = 6;
constexpr double kChrfBeta = 2;

// Counts of the n-grams of one order.
struct Overlap {
  double hypothesis = 0;
  double reference = 0;
  double matches = 0;

  Overlap& operator+=(const Overlap& other) {
    hypothesis += other.hypothesis;
    reference += other.reference;
    matches += other.matches;
    return *this;
  }
};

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

// Papineni et al. 2002. Each order without a match counts half as much of one as the last such order did.
double bleu(const std::array<Overlap, kBleuOrders>& orders) {
  if (orders.front().matches == 0 || orders.back().hypothesis == 0) return 0;
  double log_precisions = 0;
  double smoothed_match = 1;
  for (const Overlap& order : orders) {
    if (order.matches == 0) smoothed_match /= 2;
    log_precisions += std::log((order.matches == 0 ? smoothed_match : order.matches) / order.hypothesis);
  }
  const double log_brevity = std::min(0.0, 1 - (orders.front().reference / orders.front().hypothesis));
  return 100 * std::exp(log_brevity + (log_precisions / kBleuOrders));
}

// Popović 2015, averaged over the orders that both sides have.
double chrf(const std::array<Overlap, kChrfOrders>& orders) {
  double precision = 0;
  double recall = 0;
  double used = 0;
  for (const Overlap& order : orders) {
    if (order.hypothesis == 0 || order.reference == 0) continue;
    precision += order.matches / order.hypothesis;
    recall += order.matches / order.reference;
    ++used;
  }
  if (precision == 0) return 0;
  constexpr double kWeight = kChrfBeta * kChrfBeta;
  return 100 * (1 + kWeight) * precision * recall / ((kWeight * precision) + recall) / used;
}

}  // namespace

Scores score(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references,
             const ScoringSettings& settings) {
  if (hypotheses.size() != references.size() || references.empty()) {
    throw Error("cannot score {} lines against {} references", hypotheses.size(), references.size());
  }
  const ScoreTokenizer words = score_tokenizer(settings.tokenize());
  const ScoreTokenizer characters = score_tokenizer("char");
  const ScoreTokenizer spaced = score_tokenizer("none");
  const auto read = [&](const std::string& line) {
    return to_code_points(settings.lowercase() ? lowercase(line) : line);
  };

  std::array<Overlap, kBleuOrders> word_orders;
  std::array<Overlap, kChrfOrders> character_orders;
  double exact = 0;
  for (size_t i = 0; i < references.size(); ++i) {
    const std::u32string hypothesis = read(hypotheses[i]);
    const std::u32string reference = read(references[i]);
    const std::pair by_word(words(hypothesis), words(reference));
    for (size_t n = 1; n <= kBleuOrders; ++n) word_orders[n - 1] += overlap(by_word.first, by_word.second, n);
    const std::pair by_character(characters(hypothesis), characters(reference));
    // chrF does not charge a line for an order that its reference is too short to have.
    for (size_t n = 1; n <= std::min(kChrfOrders, by_character.second.size()); ++n) {
      character_orders[n - 1] += overlap(by_character.first, by_character.second, n);
    }
    if (spaced(hypothesis) == spaced(reference)) ++exact;
  }
  const char* casing = settings.lowercase() ? "lc" : "mixed";
  return {.bleu = bleu(word_orders),
          .chrf = chrf(character_orders),
          .exact = 100 * exact / static_cast<double>(references.size()),
          .bleu_signature = fmt::format("nrefs:1|case:{}|eff:no|tok:{}|smooth:exp", casing, settings.tokenize()),
          .chrf_signature = fmt::format("nrefs:1|case:{}|eff:yes|nc:6|nw:0|space:no", casing)};
}

}  // namespace revdarts
