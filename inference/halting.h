#pragma once

#include <cstdint>
#include <vector>

#include "inference/next_tokens.h"
#include "inference/settings.pb.h"
#include "supernet/decoding.h"

namespace revdarts {

// The rule and threshold that the settings mean for this model. Throws if they name a rule and it has no exits.
Halting halting_for(const ModelDescription& description, const DecodingSettings& settings);

// Decodes with each token going as deep as a rule says. With threshold tau it leaves at the first exit n at which:
//
//   SEQUENCE, MULTINOMIAL:  q(1) + .. + q(n) > tau, for the sentence's or the token's distribution q over the exits
//   GEOMETRIC:              that exit's own classifier gives more than tau
//   CONFIDENCE:             that exit's likeliest token has more than tau
//
// Its stream then stays as it is, and the later nodes only fill their caches from it.
class AdaptiveDecoding {
 public:
  AdaptiveDecoding(const Model& model, const SourceBatch& source, Halting halting, int64_t expected_rows);

  void select(const std::vector<int64_t>& rows);

  // Takes each hypothesis's latest token, and fills `next`. Returns the exit that each took.
  std::vector<int> step(const Tensor& tokens, NextTokens& next);

 private:
  using Rows = std::vector<int64_t>;

  StackPlan watch_encoder(const SourceBatch& source);
  std::vector<int> quantiles(const Tensor& logits) const;
  std::vector<bool> leaving(const Decoding::Front& front, const Rows& rows, int exit, NextTokens& next);
  void skip_the_rest(const Decoding::Front& all, const std::vector<int>& exits);
  Tensor index(const Rows& rows) const;

  const Model* model_;
  Halting halting_;
  std::vector<int> planned_;  // each hypothesis's exit, under the rules that choose it beforehand
  Decoding decoding_;
};

}  // namespace revdarts
