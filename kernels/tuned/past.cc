#include "kernels/past.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/past.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kChunkRows = 16;

// One hypothesis's rows of a store, and weighted sums of them.
struct Mix {
  const Rows* rows;
  const int64_t* slots;
  int64_t count;

  Row operator[](int64_t i) const { return (*rows)[slots[i]]; }

  // Two rows at a time, so that one's sum does not wait for the other's.
  HWY_INLINE void multiply(Row query, float scale, int64_t channel, int64_t width, float* products) const {
    for (int64_t i = 0; i < count; i += 2) {
      Vector even = zero();
      Vector odd = zero();
      for_each_span(
          width, [&, first = (*this)[i] + channel, second = (*this)[std::min(i + 1, count - 1)] + channel](Span span) {
            const Vector part = load(query, span);
            even = hn::MulAdd(part, load(first, span), even);
            odd = hn::MulAdd(part, load(second, span), odd);
          });
      products[i] = sum_of(even) * scale;
      products[i + 1] = sum_of(odd) * scale;
    }
  }

  HWY_INLINE void write(const float* weights, float scale, int64_t channel, int64_t width, Row out) const {
    for_each_span(width, [&](Span span) {
      Vector even = zero();
      Vector odd = zero();
      int64_t i = 0;
      for (; i + 1 < count; i += 2) {
        even = hn::MulAdd(splat(weights[i]), load((*this)[i] + channel, span), even);
        odd = hn::MulAdd(splat(weights[i + 1]), load((*this)[i + 1] + channel, span), odd);
      }
      if (i < count) even = hn::MulAdd(splat(weights[i]), load((*this)[i] + channel, span), even);
      store(hn::Mul(hn::Add(even, odd), splat(scale)), out, span);
    });
  }
};

void attend_past(const Tensor& queries, const Tensor& past, const Lineage& lineage, int64_t heads, const Tensor& y) {
  const Rows input(queries);
  const Rows rows(past);
  const Rows output(y);
  const auto slots = lineage.slots.accessor<int64_t, 2>();
  const SentenceLengths lengths(lineage.lengths, slots.size(1));
  const int64_t width = input.width / heads;
  const float scale = 1 / std::sqrt(static_cast<float>(width));
  on_each_thread(input.count, kChunkRows, [&](Worker worker) HWY_FLATTEN {
    const Scratch weights(slots.size(1));
    while (const auto chunk = worker.next()) {
      for (int64_t row = chunk->begin; row < chunk->end; ++row) {
        const Mix mix{&rows, slots[row].data(), lengths[row]};
        for (int64_t channel = 0; channel < input.width; channel += width) {
          mix.multiply(input[row] + channel, scale, channel, width, weights + 0);
          const float total = exponentiate(weights.row(), mix.count, largest_of(weights.row(), mix.count));
          mix.write(weights + 0, 1 / total, input.width + channel, width, output[row] + channel);
        }
      }
    }
  });
}

void mix_past(const Tensor& logits, const Tensor& past, const Lineage& lineage, int64_t taps, const Tensor& y) {
  const Rows input(logits);
  const Rows rows(past);
  const Rows output(y);
  const auto slots = lineage.slots.accessor<int64_t, 2>();
  const int64_t heads = input.width / taps;
  const int64_t width = output.width / heads;
  on_each_thread(input.count, kChunkRows, [&](Worker worker) HWY_FLATTEN {
    const Scratch weights(taps);
    while (const auto chunk = worker.next()) {
      for (int64_t row = chunk->begin; row < chunk->end; ++row) {
        const Mix mix{&rows, slots[row].data(), slots.size(1)};
        for (int64_t head = 0; head < heads; ++head) {
          for_each_span(taps, [&](Span span) { store(load(input[row] + (head * taps), span), weights + span.at); });
          const float total = exponentiate(weights.row(), taps, largest_of(weights.row(), taps));
          mix.write(weights + (taps - mix.count), 1 / total, head * width, width, output[row] + (head * width));
        }
      }
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace revdarts::kernels {

HWY_EXPORT(attend_past);
void tuned::attend_past(const Tensor& queries, const Tensor& store, const Lineage& lineage, int64_t heads,
                        const Tensor& y) {
  HWY_DYNAMIC_DISPATCH(attend_past)(queries, store, lineage, heads, y);
}

HWY_EXPORT(mix_past);
void tuned::mix_past(const Tensor& logits, const Tensor& store, const Lineage& lineage, int64_t taps, const Tensor& y) {
  HWY_DYNAMIC_DISPATCH(mix_past)(logits, store, lineage, taps, y);
}

}  // namespace revdarts::kernels
#endif
