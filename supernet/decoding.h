#pragma once

#include <cstdint>
#include <vector>

#include "supernet/model.h"

namespace revdarts {

// Runs a decoder one position at a time, on hypotheses that may split, swap and end. At first each sentence has one.
class Decoding {
 public:
  // Some hypotheses at the newest position.
  struct Front {
    Tensor stream;  // [hypotheses, 1, width]
    Context context;

    Front select(const Tensor& rows) const;
  };

  // `expected_rows` is a guess at the positions of all hypotheses together, for which the caches make room at once.
  Decoding(const Model& model, const SourceBatch& source, int64_t expected_rows = 0,
           const StackPlan& encoder_plan = {});

  // Keeps these hypotheses, in this order. One may be kept several times.
  void select(const std::vector<int64_t>& rows);

  // Takes each hypothesis's latest token, and returns the logits of its next: [hypotheses, vocabulary].
  Tensor logits(const Tensor& tokens);

  // The same in parts. Every hypothesis must meet every node, in `run` or in `skip`.
  Front advance(const Tensor& tokens);
  void run(const Front& front, int64_t first_node, int64_t end_node);
  void skip(const Front& front, int64_t first_node, int64_t end_node);

 private:
  const Model* model_;
  Context context_;
  StackCaches caches_;
  int64_t time_ = 0;
  int64_t rows_used_ = 0;
};

}  // namespace revdarts
