#include "inference/next_tokens.h"

#include <ATen/Parallel.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>

#include "kernels/cross_entropy.h"
#include "kernels/likeliest.h"
#include "support/error.h"

namespace revdarts {

constexpr int64_t kRowsForEachThread = 48;

static_assert(kEnd + 1 == kFirstTextToken);

NextTokens::NextTokens(const Model& model, int64_t count, Tokens shortlist)
    : model_(&model),
      shortlist_(std::move(shortlist)),
      count_(std::min(count,
                      (shortlist_.empty() ? model.output_layer().out() : std::ssize(shortlist_)) - kFirstTextToken)) {}

void NextTokens::reset(int64_t hypotheses) {
  text_.resize(hypotheses * count_);
  end_scores_.resize(hypotheses);
}

Tensor NextTokens::logits(const Tensor& hidden, const PackedLinear& layer) {
  const kernels::Path& path = model_->path();
  if (shortlist_.empty()) return layer.forward(hidden, path.full());
  kernels::PackedMatrix& matrix = shortened_[&layer];
  if (matrix.empty()) {
    matrix.pack(path,
                layer.linear().weight->value.index_select(0, at::tensor(shortlist_, path.full().dtype(at::kInt))).t());
  }
  Tensor result = kernels::empty_channels(hidden, std::ssize(shortlist_), path.full());
  matrix.multiply(hidden, {}, result, kernels::Write::kReplace);
  return result;
}

void NextTokens::score(const Tensor& hidden, int exit, std::span<const int64_t> hypotheses) {
  const PackedLinear& layer = model_->output_layer(exit);
  const int64_t at_once = model_->path().device.is_cpu() ? kRowsForEachThread * at::get_num_threads()
                                                         : kernels::positions_at_once(model_->path(), layer.out());
  for (int64_t first = 0; first < std::ssize(hypotheses); first += at_once) {
    const Tensor chunk = hidden.slice(0, first, first + at_once);
    const kernels::Likeliest found =
        kernels::likeliest(model_->path(), logits(chunk, layer).squeeze(1), kFirstTextToken, count_);
    const auto scores = found.scores.accessor<double, 2>();
    const auto columns = found.columns.accessor<int64_t, 2>();
    const auto ends = found.before.accessor<double, 1>();
    for (int64_t row = 0; row < chunk.size(0); ++row) {
      const int64_t hypothesis = hypotheses[first + row];
      if (std::isnan(ends[row])) throw Error("the model gives scores that are not numbers");
      end_scores_[hypothesis] = ends[row];
      for (int64_t rank = 0; rank < count_; ++rank) {
        const int64_t column = columns[row][rank];
        text_[(hypothesis * count_) + rank] = {scores[row][rank],
                                               shortlist_.empty() ? static_cast<Token>(column) : shortlist_[column]};
      }
    }
  }
}

}  // namespace revdarts
