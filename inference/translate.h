#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "inference/beam_search.h"
#include "inference/shortlist.h"
#include "supernet/model_file.h"

namespace revdarts {

// Sorts sources into batches by length, and on the CPU translates as many side by side as there are threads.
class Translator {
 public:
  // Throws if the settings do not suit the model. The arguments must outlive it.
  Translator(const ModelCard& card, const Model& model, const DecodingSettings& settings,
             const Shortlist* shortlist = nullptr);

  // For each source, in their order. A blank one gets one empty hypothesis.
  std::vector<Hypotheses> operator()(const Sentences& sources,
                                     const std::function<void(int64_t done)>& on_progress = {}) const;

  // The same, with a bar of progress.
  std::vector<Hypotheses> with_progress(const Sentences& sources) const;

  // Beyond it, time and memory grow out of bounds.
  int64_t longest_source() const { return std::max(kLongestSentence, card_->description.training_length()); }
  // Where the translation of so many tokens is ended, if it has not ended by itself.
  int64_t max_length(int64_t source_length) const;

  Sentences encode(const std::vector<std::string>& lines) const;
  std::string text(const Hypothesis& hypothesis) const {
    return card_->vocabulary.decode(Side::kTarget, hypothesis.tokens);
  }
  std::vector<std::string> best_lines(const std::vector<Hypotheses>& translations) const;

 private:
  BeamRequest request_for(const Sentences& sources, const std::vector<int64_t>& batch) const;

  const ModelCard* card_;
  const Model* model_;
  DecodingSettings settings_;
  Halting halting_;
  const Shortlist* shortlist_;
};

// The best line for each source, with a bar of progress.
std::vector<std::string> translate(const StoredModel& stored, const Sentences& sources,
                                   const DecodingSettings& settings);

// In layers, from 1, over the tokens and end marks of the best hypotheses.
double mean_exit(const std::vector<Hypotheses>& translations);

// A ratio of target to source tokens that nearly all of these pairs stay within: see ModelDescription.length_ratio.
double length_ratio(const Pairs& pairs);

}  // namespace revdarts
