#include "kernels/likeliest.h"

#include <cmath>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/likeliest.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

// Of equal logits the first stays ahead.
void insert(std::span<double> scores, int64_t* columns, double logit, int64_t column) {
  size_t place = scores.size() - 1;
  for (; place > 0 && scores[place - 1] < logit; --place) {
    scores[place] = scores[place - 1];
    columns[place] = columns[place - 1];
  }
  scores[place] = logit;
  columns[place] = column;
}

// Few vectors hold anything above the last of the best so far, so most cost one comparison.
HWY_INLINE void find_best(float* logits, int64_t first, int64_t size, std::span<double> scores, int64_t* columns) {
  std::ranges::fill(scores, -INFINITY);
  std::fill_n(columns, scores.size(), first);
  Vector bar = splat(-INFINITY);
  for_each_span(size - first, [&](Span span) {
    if (hn::AllFalse(kFloats, hn::Gt(load(Row(logits + first), span), bar))) return;
    for (int64_t column = first + span.at; column < first + span.at + span.count; ++column) {
      if (logits[column] > scores.back()) insert(scores, columns, logits[column], column);
    }
    bar = splat(static_cast<float>(scores.back()));
  });
}

void likeliest(const Tensor& logits, int64_t first, const Likeliest& result) {
  const int64_t size = logits.size(1);
  const int64_t count = result.scores.size(1);
  auto* all = logits.data_ptr<float>();
  auto* scores = result.scores.data_ptr<double>();
  auto* columns = result.columns.data_ptr<int64_t>();
  auto* before = result.before.data_ptr<double>();
  for_each_row(Rows(logits), [&, stride = logits.stride(0)](int64_t row) {
    float* own = all + (row * stride);
    const std::span best(scores + (row * count), count);
    find_best(own, first, size, best, columns + (row * count));
    before[row] = own[first - 1];
    const float largest = std::max(static_cast<float>(best.front()), largest_of(Row(own), first));
    const double log_total = largest + std::log(double{exponentiate(Row(own), size, largest)});
    before[row] -= log_total;
    for (double& score : best) score -= log_total;
  });
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace revdarts::kernels {

HWY_EXPORT(likeliest);
void tuned::likeliest(const Tensor& logits, int64_t first, const Likeliest& result) {
  HWY_DYNAMIC_DISPATCH(likeliest)(logits, first, result);
}

}  // namespace revdarts::kernels
#endif
