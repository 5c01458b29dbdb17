#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "inference/settings.pb.h"

namespace revdarts {

// What the scores need to know of some lines. Counts add up, so lines can be resampled.
struct ScoreCounts {
  // Of the n-grams of one order.
  struct Overlap {
    double hypothesis = 0;
    double reference = 0;
    double matches = 0;

    Overlap& operator+=(const Overlap& other);
  };

  std::array<Overlap, 4> words;
  std::array<Overlap, 6> characters;
  double exact_lines = 0;
  double lines = 0;
  // For a language model, a line is a window of its text.
  double nats = 0;
  double tokens = 0;
  double text_characters = 0;

  ScoreCounts& operator+=(const ScoreCounts& other);

  // Each from 0 to 100. BLEU and chrF equal sacreBLEU's.
  double bleu() const;
  double chrf() const;
  double exact() const { return 100 * exact_lines / lines; }  // lines equal to their reference, but for spacing

  double bits_per_character() const { return nats / std::numbers::ln2 / text_characters; }
  double perplexity() const { return std::exp(nats / tokens); }
};

// One for each line, against one reference.
std::vector<ScoreCounts> count_lines(const std::vector<std::string>& hypotheses,
                                     const std::vector<std::string>& references, const ScoringSettings& settings);
ScoreCounts total(const std::vector<ScoreCounts>& lines);

// Where the user has chosen no tokeniser, one that finds words in these references: 13a finds none in Chinese or
// Japanese, and would give every translation a BLEU near 0.
ScoringSettings suited_to(ScoringSettings settings, const std::vector<std::string>& references);

std::string bleu_signature(const ScoringSettings& settings);
std::string chrf_signature(const ScoringSettings& settings);

struct Scores {
  double bleu = 0;
  double chrf = 0;
  double exact = 0;
  std::string bleu_signature;
  std::string chrf_signature;
};

Scores score(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references,
             const ScoringSettings& settings);

}  // namespace revdarts
