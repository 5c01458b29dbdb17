#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "supernet/model.h"

namespace revdarts {

// What may follow each hypothesis: the end mark, and its likeliest text tokens.
class NextTokens {
 public:
  struct Choice {
    double score;  // its log-probability
    Token token;
  };

  // With a shortlist, which is as Shortlist gives it, the softmax is over those tokens alone.
  NextTokens(const Model& model, int64_t count, Tokens shortlist = {});

  // Starts a step with so many hypotheses.
  void reset(int64_t hypotheses);
  // Runs an exit's output layer for these of them, a few at a time, so that their logits stay in the cache.
  void score(const Tensor& hidden, int exit, std::span<const int64_t> hypotheses);

  std::span<const Choice> text(int64_t hypothesis) const {
    return std::span(text_).subspan(hypothesis * count_, count_);
  }
  double end_score(int64_t hypothesis) const { return end_scores_[hypothesis]; }
  double top_score(int64_t hypothesis) const { return std::max(end_score(hypothesis), text(hypothesis).front().score); }

 private:
  Tensor logits(const Tensor& hidden, const PackedLinear& layer);

  const Model* model_;
  Tokens shortlist_;
  int64_t count_;
  std::map<const PackedLinear*, kernels::PackedMatrix> shortened_;
  std::vector<Choice> text_;
  std::vector<double> end_scores_;
};

}  // namespace revdarts
