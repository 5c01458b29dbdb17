#include "kernels/past.h"

#include <cmath>
#include <cstring>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/past.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kChunkRows = 16;

// Lane i of the result is the sum of vector i. The vectors are a queue, in which two are replaced by their pairs' sums.
HWY_INLINE Vector sums_of(Square& square) {
  HWY_UNROLL(15)
  for (int64_t i = 0; i < kLanes - 1; ++i) {
    const Vector low = square[2 * i % kLanes];
    const Vector high = square[((2 * i) + 1) % kLanes];
    square[i] = hn::Add(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
  }
  return square[kLanes - 2];
}

// Calls work(span, fresh lanes). Part of a vector is slow to load, so the last span overlaps the one before if it can.
template <typename Work>
HWY_INLINE void cover(int64_t width, const Work& work) {
  if (width < kLanes) return work(Span{0, width}, lanes_of({}));
  for (int64_t at = 0; at < width; at += kLanes) {
    const int64_t start = std::min(at, width - kLanes);
    work(Span{start, kLanes}, hn::Not(hn::FirstN(kFloats, at - start)));
  }
}

// One hypothesis's rows of a store, and weighted sums of them. Heads are a few vectors wide, so even the test of a
// row's type would count.
template <bool kHalf>
class Mix {
 public:
  Mix(const Rows& store, int64_t most) : store_(&store), rows_(round_up(most, kLanes)) {}

  int64_t count() const { return count_; }

  // The last row also fills the spare lanes.
  void gather(const int64_t* slots, int64_t count) {
    count_ = count;
    for (int64_t i = 0; i < round_up(count, kLanes); ++i) rows_[i] = (*store_)[slots[std::min(i, count - 1)]].data;
  }

  // The rows of another hypothesis, where they are not those of this one.
  HWY_INLINE void fetch(const int64_t* slots, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) {
      const Row other = (*store_)[slots[i]];
      if (other.data != rows_[i]) other.prefetch(store_->width);
    }
  }

  HWY_INLINE void multiply(Row query, float scale, int64_t channel, int64_t width, float* products) const {
    for (int64_t first = 0; first < count_; first += kLanes) {
      Square sums;
      HWY_UNROLL(16)
      for (Vector& sum : sums) sum = zero();
      cover(width, [&](Span span, auto fresh) {
        const Vector part = hn::IfThenElseZero(fresh, load(query, span));
        HWY_UNROLL(16)
        for (int64_t i = 0; i < kLanes; ++i) sums[i] = hn::MulAdd(part, load(row(first + i) + channel, span), sums[i]);
      });
      store(hn::Mul(sums_of(sums), splat(scale)), products + first);
    }
  }

  // Two rows at a time, so that one's sum does not wait for the other's.
  HWY_INLINE void write(const float* weights, int64_t channel, int64_t width, Row out) const {
    cover(width, [&](Span span, auto /*fresh*/) {
      Vector even = zero();
      Vector odd = zero();
      int64_t i = 0;
      for (; i + 1 < count_; i += 2) {
        even = hn::MulAdd(splat(weights[i]), load(row(i) + channel, span), even);
        odd = hn::MulAdd(splat(weights[i + 1]), load(row(i + 1) + channel, span), odd);
      }
      if (i < count_) even = hn::MulAdd(splat(weights[i]), load(row(i) + channel, span), even);
      store(hn::Add(even, odd), out, span);
    });
  }

 private:
  Row row(int64_t i) const { return {rows_[i], kHalf}; }

  const Rows* store_;
  std::vector<std::byte*> rows_;
  int64_t count_ = 0;
};

// A softmax for each head. Each takes a long chain of steps, so they are kept apart, for the processor to overlap.
class HeadWeights {
 public:
  HeadWeights(int64_t heads, int64_t most) : heads_(heads), stride_(round_up(most, kLanes)), floats_(heads * stride_) {}

  float* operator[](int64_t head) const { return floats_ + (head * stride_); }

  HWY_INLINE void softmax(int64_t count) const {
    for (int64_t head = 0; head < heads_; ++head) {
      float* own = (*this)[head];
      const auto logits = [&](int64_t at) {
        return hn::IfThenElse(hn::FirstN(kFloats, count - at), load(own + at), splat(kMasked));
      };
      Vector largest = logits(0);
      for (int64_t at = kLanes; at < count; at += kLanes) largest = hn::Max(largest, logits(at));
      largest = hn::MaxOfLanes(kFloats, largest);
      Vector total = zero();
      for (int64_t at = 0; at < count; at += kLanes) {
        const Vector power = exponential(hn::Sub(logits(at), largest));
        total = hn::Add(total, power);
        store(power, own + at);
      }
      const Vector share = hn::Div(splat(1), hn::SumOfLanes(kFloats, total));
      for (int64_t at = 0; at < count; at += kLanes) store(hn::Mul(load(own + at), share), own + at);
    }
  }

 private:
  int64_t heads_;
  int64_t stride_;
  Scratch floats_;
};

// Calls work(hypothesis, mix, weights) for each, with room for `most` weights in a head.
template <typename Work>
void for_each_mix(const Tensor& past, const Lineage& lineage, int64_t heads, int64_t most, const Work& work) {
  const Rows rows(past);
  const auto slots = lineage.slots.accessor<int64_t, 2>();
  const SentenceLengths lengths(lineage.lengths, slots.size(1));
  on_each_thread(slots.size(0), kChunkRows, [&](Worker worker) HWY_FLATTEN {
    const HeadWeights weights(heads, most);
    const auto walk = [&](auto mix) {
      while (const auto chunk = worker.next()) {
        for (int64_t row = chunk->begin; row < chunk->end; ++row) {
          mix.gather(slots[row].data(), lengths[row]);
          if (row + 1 < slots.size(0)) mix.fetch(slots[row + 1].data(), lengths[row + 1]);
          work(row, mix, weights);
        }
      }
    };
    rows.half ? walk(Mix<true>(rows, most)) : walk(Mix<false>(rows, most));
  });
}

void attend_past(const Tensor& queries, const Tensor& past, const Lineage& lineage, int64_t heads, const Tensor& y) {
  const Rows input(queries);
  const Rows output(y);
  const int64_t width = input.width / heads;
  const float scale = 1 / std::sqrt(static_cast<float>(width));
  const auto attend = [&](int64_t row, const auto& mix, const HeadWeights& weights) {
    for (int64_t head = 0; head < heads; ++head)
      mix.multiply(input[row] + (head * width), scale, head * width, width, weights[head]);
    weights.softmax(mix.count());
    for (int64_t head = 0; head < heads; ++head)
      mix.write(weights[head], input.width + (head * width), width, output[row] + (head * width));
  };
  for_each_mix(past, lineage, heads, lineage.slots.size(1), attend);
}

void mix_past(const Tensor& logits, const Tensor& past, const Lineage& lineage, int64_t taps, const Tensor& y) {
  const Rows input(logits);
  const Rows output(y);
  const int64_t heads = input.width / taps;
  const int64_t width = output.width / heads;
  for_each_mix(past, lineage, heads, taps, [&](int64_t row, const auto& mix, const HeadWeights& weights) {
    for (int64_t head = 0; head < heads; ++head)
      for_each_span(taps, [&](Span span) { store(load(input[row] + (head * taps), span), weights[head] + span.at); });
    weights.softmax(taps);
    for (int64_t head = 0; head < heads; ++head)
      mix.write(weights[head] + (taps - mix.count()), head * width, width, output[row] + (head * width));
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

void tuned::unfold_past(const Tensor& store, const Lineage& lineage, int64_t taps, const Tensor& y) {
  const Rows rows(store);
  const Rows output(y);
  const auto slots = lineage.slots.accessor<int64_t, 2>();
  const int64_t bytes = rows.width * store.element_size();
  for (int64_t row = 0; row < output.count; ++row) {
    std::byte* to = output[row].data;
    for (int64_t time = slots.size(1) - taps; time < slots.size(1); ++time, to += bytes) {
      time < 0 ? std::memset(to, 0, bytes) : std::memcpy(to, rows[slots[row][time]].data, bytes);
    }
  }
}

HWY_EXPORT(mix_past);
void tuned::mix_past(const Tensor& logits, const Tensor& store, const Lineage& lineage, int64_t taps, const Tensor& y) {
  HWY_DYNAMIC_DISPATCH(mix_past)(logits, store, lineage, taps, y);
}

}  // namespace revdarts::kernels
#endif
