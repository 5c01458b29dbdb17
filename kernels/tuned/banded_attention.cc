// Round by round, a thread copies out a segment of one head's sorted keys and values, and takes its queries one at a
// time. Only the pairs that meet are computed, each in the first round in which it does.
#include "kernels/banded_attention.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "kernels/autograd.h"
#include "kernels/norm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/banded_attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

struct Problem {
  Problem(const Attention& whole, const Band& band)
      : attention(whole),
        sorting(whole, band),
        shared(band.shared),
        time(whole.keys.size(1)),
        rounds(sorting.order.size(2)),
        head_width(whole.keys.size(2) / whole.heads),
        scale(1 / std::sqrt(static_cast<float>(head_width))),
        segment_length(std::max<int64_t>(256, 2 * sorting.reach)),
        mixed(whole.values.to(at::kFloat, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::Contiguous)),
        log_totals(at::full({whole.keys.size(0), time, whole.heads}, kMasked)) {}

  Attention attention;
  Sorting sorting;
  bool shared;
  int64_t time;
  int64_t rounds;
  int64_t head_width;
  float scale;
  int64_t segment_length;  // so long that only neighbours share keys
  // The softmax so far. A query starts with its own value, at a weight that any key outweighs entirely.
  Tensor mixed;
  Tensor log_totals;
};

// One head's channels at some positions, as floats in whole vectors.
class Gathered {
 public:
  Gathered(int64_t count, int64_t width) : width_(width), pitch_(round_up(width, kLanes)), floats_(count * pitch_) {}

  float* operator[](int64_t index) const { return floats_ + (index * pitch_); }

  HWY_INLINE void read(int64_t index, Row from) const {
    for_each_span(width_, [from, to = (*this)[index]](Span span) { store(load(from, span), to + span.at); });
  }

  HWY_INLINE void flush(int64_t index, Row to) const {
    for_each_span(width_, [to, from = (*this)[index]](Span span) {
      add_to(load(from + span.at), to, span);
      store(zero(), from + span.at);
    });
  }

  // Scales a row to a mean square of 1, and returns the factor.
  HWY_INLINE float keep_direction(int64_t index) const {
    float* row = (*this)[index];
    const float factor = 1 / std::sqrt(mean_product(row, index) + static_cast<float>(kNormEpsilon));
    for (int64_t c = 0; c < pitch_; c += kLanes) store(hn::Mul(load(row + c), splat(factor)), row + c);
    return factor;
  }

  // Turns the gradient of that row into the gradient of the one that it was made from.
  HWY_INLINE void keep_direction_backward(int64_t index, float factor, float* gradient) const {
    const Vector along = splat(mean_product(gradient, index));
    for (int64_t c = 0; c < pitch_; c += kLanes) {
      store(hn::Mul(hn::NegMulAdd(load((*this)[index] + c), along, load(gradient + c)), splat(factor)), gradient + c);
    }
  }

  HWY_INLINE float mean_product(const float* x, int64_t index) const {
    float product = 0;
    compare_some<1>(x, &index, &product);
    return product / static_cast<float>(width_);
  }

  // products[n] = <x, the row `chosen[n]`>
  HWY_INLINE void compare(const float* x, std::span<const int64_t> chosen, float* products) const {
    size_t n = 0;
    for (; n + kAtOnce <= chosen.size(); n += kAtOnce) compare_some<kAtOnce>(x, &chosen[n], products + n);
    for (; n < chosen.size(); ++n) compare_some<1>(x, &chosen[n], products + n);
  }

  // y = kept * y + the sum of the chosen rows by their weights
  HWY_INLINE void mix(std::span<const int64_t> chosen, const float* weights, float kept, Row y) const {
    int64_t c = 0;
    for (; c + (kAtOnce * kLanes) <= width_; c += kAtOnce * kLanes)
      mix_some<kAtOnce>(chosen, weights, kept, y, {c, kLanes});
    for (; c < width_; c += kLanes) mix_some<1>(chosen, weights, kept, y, {c, std::min(kLanes, width_ - c)});
  }

  // Adds x, by its weight, to each of the chosen rows.
  HWY_INLINE void spread(const float* x, std::span<const int64_t> chosen, const float* weights) const {
    int64_t c = 0;
    for (; c + (kAtOnce * kLanes) <= pitch_; c += kAtOnce * kLanes) spread_some<kAtOnce>(x, chosen, weights, c);
    for (; c < pitch_; c += kLanes) spread_some<1>(x, chosen, weights, c);
  }

 private:
  // Sums side by side, since each addition to one waits for the last.
  static constexpr int64_t kAtOnce = 4;

  template <int64_t kRows>
  HWY_INLINE void compare_some(const float* x, const int64_t* chosen, float* products) const {
    std::array<Vector, kRows> sums;
    sums.fill(zero());
    for (int64_t c = 0; c < pitch_; c += kLanes) {
      HWY_UNROLL(4)
      for (int64_t i = 0; i < kRows; ++i) sums[i] = hn::MulAdd(load(x + c), load((*this)[chosen[i]] + c), sums[i]);
    }
    HWY_UNROLL(4)
    for (int64_t i = 0; i < kRows; ++i) products[i] = sum_of(sums[i]);
  }

  template <int64_t kVectors>
  HWY_INLINE void mix_some(std::span<const int64_t> chosen, const float* weights, float kept, Row y, Span first) const {
    std::array<Vector, kVectors> sums;
    std::array<Vector, kVectors> others;
    others.fill(zero());
    HWY_UNROLL(4)
    for (int64_t i = 0; i < kVectors; ++i) sums[i] = hn::Mul(load(y + (i * kLanes), first), splat(kept));
    for (const int64_t index : chosen) {
      const Vector weight = splat(*weights++);
      const float* row = (*this)[index] + first.at;
      HWY_UNROLL(4)
      for (int64_t i = 0; i < kVectors; ++i) {
        const Vector sum = hn::MulAdd(weight, load(row + (i * kLanes)), sums[i]);
        sums[i] = others[i];
        others[i] = sum;
      }
    }
    HWY_UNROLL(4)
    for (int64_t i = 0; i < kVectors; ++i) store(hn::Add(sums[i], others[i]), y + (i * kLanes), first);
  }

  template <int64_t kVectors>
  HWY_INLINE void spread_some(const float* x, std::span<const int64_t> chosen, const float* weights, int64_t c) const {
    std::array<Vector, kVectors> own;
    HWY_UNROLL(4)
    for (int64_t i = 0; i < kVectors; ++i) own[i] = load(x + c + (i * kLanes));
    for (const int64_t index : chosen) {
      const Vector weight = splat(*weights++);
      float* row = (*this)[index] + c;
      HWY_UNROLL(4)
      for (int64_t i = 0; i < kVectors; ++i)
        store(hn::MulAdd(weight, own[i], load(row + (i * kLanes))), row + (i * kLanes));
    }
  }

  int64_t width_;
  int64_t pitch_;
  Scratch floats_;
};

// The queries at a run of ranks, with the keys within reach of them. Its indices count from the first of those keys.
struct Segment {
  explicit Segment(const Problem& problem)
      : p(&problem),
        capacity(std::min(problem.time, problem.segment_length + (2 * problem.sorting.reach))),
        query_rows(problem.attention.queries),
        key_rows(problem.attention.keys),
        value_rows(problem.attention.values),
        keys(capacity, problem.head_width),
        values(capacity, problem.head_width),
        query(1, problem.head_width),
        weights(capacity),
        key_factors(capacity),
        rows(capacity),
        places(capacity * problem.rounds),
        indices(capacity) {}

  // `sequence` counts the heads of all sentences.
  void read(int64_t sequence, int64_t in_round, int64_t number) {
    round = in_round;
    head = sequence % p->attention.heads;
    const int64_t start = sequence * p->rounds * p->time;
    const int64_t* order = p->sorting.order.const_data_ptr<int64_t>() + start + (round * p->time);
    const int64_t* all_places = p->sorting.places.const_data_ptr<int64_t>() + start;
    const auto meet = [&, own = all_places + (round * p->time)](int64_t earlier, int64_t later) {
      return earlier >= 0 && later < p->time && own[order[later]] - own[order[earlier]] <= p->sorting.reach;
    };
    const int64_t first_rank = number * p->segment_length;
    const int64_t end_rank = std::min(p->time, first_rank + p->segment_length);
    int64_t first_key = first_rank;
    while (meet(first_key - 1, first_rank)) --first_key;
    int64_t end_key = end_rank;
    while (!p->attention.causal && meet(end_rank - 1, end_key)) ++end_key;
    first_query = first_rank - first_key;
    end_query = end_rank - first_key;
    size = end_key - first_key;
    order += first_key;
    for (int64_t i = 0; i < size; ++i) {
      rows[i] = (sequence / p->attention.heads * p->time) + order[i];
      for (int64_t r = 0; r <= round; ++r) places[(i * p->rounds) + r] = all_places[(r * p->time) + order[i]];
    }
    for (int64_t i = 0; i < size; ++i) {
      keys.read(i, of(key_rows, i));
      values.read(i, of(value_rows, i));
      if (p->shared) key_factors[i] = keys.keep_direction(i);
    }
  }

  // Sorted positions lie anywhere in memory, so this also asks for a later one.
  HWY_INLINE Row of(const Rows& tensor, int64_t index) const {
    constexpr int64_t kRowsAhead = 4;
    const int64_t channel = head * p->head_width;
    (tensor[rows[std::min(index + kRowsAhead, size - 1)]] + channel).prefetch(p->head_width);
    return tensor[rows[index]] + channel;
  }

  float& log_total(float* all, int64_t index) const { return all[(rows[index] * p->attention.heads) + head]; }

  // Finds the keys that the query meets for the first time, and leaves its unscaled products with them in `weights`.
  bool look_from(int64_t i) {
    const auto meets = [i, all = places.data(), rounds = p->rounds, reach = p->sorting.reach](int64_t j, int64_t r) {
      return std::abs(all[(i * rounds) + r] - all[(j * rounds) + r]) <= reach;
    };
    const int64_t now = round;
    int64_t first = i;
    while (first > 0 && meets(first - 1, now)) --first;
    int64_t end = i + 1;
    while (!p->attention.causal && end < size && meets(end, now)) ++end;
    // Without a branch, which would be hard to foresee.
    int64_t* next = indices.data();
    for (int64_t j = first; j < end; ++j) {
      bool known = j == i && p->shared;
      for (int64_t r = 0; r < now; ++r) known |= meets(j, r);
      *next = j;
      next += known ? 0 : 1;
    }
    seen = {indices.data(), next};
    if (seen.empty()) return false;
    query.read(0, of(query_rows, i));
    keys.compare(query[0], seen, weights + 0);
    return true;
  }

  // Turns the products into e^(logit - offset), and returns their sum.
  HWY_INLINE float exponentiate(float offset) const {
    Vector total = zero();
    for_each_span(std::ssize(seen), [&](Span span) {
      const Vector logit = hn::MulSub(load(weights + span.at), splat(p->scale), splat(offset));
      const Vector power = exponential(hn::IfThenElse(lanes_of(span), logit, splat(kMasked)));
      store(power, weights + span.at);
      total = hn::Add(total, power);
    });
    return sum_of(total);
  }

  const Problem* p;
  int64_t capacity;
  Rows query_rows;
  Rows key_rows;
  Rows value_rows;
  Gathered keys;
  Gathered values;
  Gathered query;
  Scratch weights;
  std::vector<float> key_factors;
  std::vector<int64_t> rows;
  std::vector<int64_t> places;  // [index, round]
  std::vector<int64_t> indices;
  std::span<const int64_t> seen;  // the first of `indices`
  int64_t round = 0;
  int64_t head = 0;
  int64_t first_query = 0;
  int64_t end_query = 0;
  int64_t size = 0;
};

// Even segments and then odd ones, so that no two threads add to one key's gradient. `make_work` runs once on a thread.
template <typename MakeWork>
void for_each_segment(const Problem& problem, const MakeWork& make_work) {
  const int64_t sequences = problem.attention.keys.size(0) * problem.attention.heads;
  const int64_t segments = divide_up(problem.time, problem.segment_length);
  for (int64_t round = 0; round < problem.rounds; ++round) {
    for (int64_t parity = 0; parity < std::min<int64_t>(2, segments); ++parity) {
      const int64_t count = (segments + 1 - parity) / 2;
      on_each_thread(sequences * count, 1, [&](Worker worker) {
        Segment segment(problem);
        const auto work = make_work(segment);
        while (const auto chunk = worker.next()) {
          segment.read(chunk->index / count, round, parity + (2 * (chunk->index % count)));
          work();
        }
      });
    }
  }
}

void forward(const Problem& problem) {
  const Rows mixed(problem.mixed);
  auto* log_totals = problem.log_totals.data_ptr<float>();
  for_each_segment(problem, [&](Segment& s) {
    return [&] {
      for (int64_t i = s.first_query; i < s.end_query; ++i) {
        if (!s.look_from(i)) continue;
        const std::span weights(s.weights + 0, s.seen.size());
        float& log_total = s.log_total(log_totals, i);
        const float largest = std::max(log_total, std::ranges::max(weights) * problem.scale);
        const float earlier = std::exp(log_total - largest);
        const float total = earlier + s.exponentiate(largest);
        for (float& weight : weights) weight /= total;
        s.values.mix(s.seen, weights.data(), earlier / total, s.of(mixed, i));
        log_total = largest + std::log(total);
      }
    };
  });
}

AttentionGradients backward(const Problem& problem, const Tensor& dy) {
  const Tensor alone = (problem.log_totals == kMasked).unsqueeze(-1);
  const Tensor of_queries = at::zeros_like(problem.mixed);
  AttentionGradients gradients{of_queries, problem.shared ? of_queries : at::zeros_like(of_queries),
                               (dy.unflatten(-1, {problem.attention.heads, -1}) * alone.to(at::kFloat)).flatten(2)};
  const Rows from(dy);
  const Rows mixed(problem.mixed);
  const Rows dqueries(gradients.queries);
  const Rows dkey_rows(gradients.keys);
  const Rows dvalue_rows(gradients.values);
  auto* log_totals = problem.log_totals.data_ptr<float>();
  for_each_segment(problem, [&](Segment& s) {
    return [&, dkeys = Gathered(s.capacity, problem.head_width), dvalues = Gathered(s.capacity, problem.head_width),
            own = Gathered(2, problem.head_width), dlogits = Scratch(s.capacity)] {
      for (int64_t i = s.first_query; i < s.end_query; ++i) {
        if (!s.look_from(i)) continue;
        s.exponentiate(s.log_total(log_totals, i));
        own.read(0, s.of(from, i));
        own.read(1, s.of(mixed, i));
        float mean = 0;
        own.compare(own[0], std::array{int64_t{1}}, &mean);
        s.values.compare(own[0], s.seen, dlogits + 0);
        for (int64_t n = 0; n < std::ssize(s.seen); ++n) {
          *(dlogits + n) = *(s.weights + n) * (*(dlogits + n) - mean) * problem.scale;
        }
        s.keys.mix(s.seen, dlogits + 0, 1, s.of(dqueries, i));
        dkeys.spread(s.query[0], s.seen, dlogits + 0);
        dvalues.spread(own[0], s.seen, s.weights + 0);
      }
      for (int64_t i = 0; i < s.size; ++i) {
        if (problem.shared) s.keys.keep_direction_backward(i, s.key_factors[i], dkeys[i]);
        dkeys.flush(i, s.of(dkey_rows, i));
        dvalues.flush(i, s.of(dvalue_rows, i));
      }
    };
  });
  return gradients;
}

tuned::Attended attend_in_band(const Attention& attention, const Band& band) {
  const Problem problem(attention, band);
  forward(problem);
  return {problem.mixed, [problem](const Tensor& dy) { return backward(problem, dy); }};
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace revdarts::kernels {

HWY_EXPORT(attend_in_band);
tuned::Attended tuned::attend(const Attention& attention, const Band& band) {
  if (attention.queries.is_cpu()) return HWY_DYNAMIC_DISPATCH(attend_in_band)(attention, band);
  const auto twin = [&](const std::vector<Tensor>& in) {
    return plain::attend({in[0], in[1], in[2], attention.heads, attention.key_lengths, attention.causal}, band);
  };
  const Recording recording(
      twin, {attention.queries.to(at::kFloat), attention.keys.to(at::kFloat), attention.values.to(at::kFloat)});
  return {recording.value(), [recording, shared = band.shared](const Tensor& dy) {
            const auto zeros = [&] { return at::zeros_like(recording.value()); };
            const Tensor of_queries = zeros();
            AttentionGradients gradients{of_queries, shared ? of_queries : zeros(), zeros()};
            recording.backward(dy, {gradients.queries, gradients.keys, gradients.values});
            return gradients;
          }};
}

}  // namespace revdarts::kernels
#endif
