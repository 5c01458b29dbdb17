// Round by round, a thread copies out a segment of one head's sorted keys and values, and takes its queries one at a
// time. Only the pairs that meet are computed, each in the first round in which it does.
#include "kernels/banded_attention.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "kernels/autograd.h"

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
        avoids_self(band.avoids_self),
        time(whole.keys.size(1)),
        rounds(sorting.order.size(2)),
        head_width(whole.keys.size(2) / whole.heads),
        scale(1 / std::sqrt(static_cast<float>(head_width))),
        segment_length(std::max<int64_t>(256, 2 * sorting.reach)),
        mixed(whole.values.to(at::kFloat, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::Contiguous)),
        log_totals(at::full({whole.keys.size(0), time, whole.heads}, kMasked)) {}

  Attention attention;
  Sorting sorting;
  bool avoids_self;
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

  // products[n] = <x, the row `chosen[n]`>
  HWY_INLINE void compare(const float* x, std::span<const int64_t> chosen, float* products) const {
    for (const int64_t index : chosen) {
      Vector sum = zero();
      for (int64_t c = 0; c < pitch_; c += kLanes) sum = hn::MulAdd(load(x + c), load((*this)[index] + c), sum);
      *products++ = sum_of(sum);
    }
  }

  // y = kept * y + the sum of the chosen rows by their weights
  HWY_INLINE void mix(std::span<const int64_t> chosen, const float* weights, float kept, Row y) const {
    for_each_span(width_, [&](Span span) {
      // Two sums, since each addition waits for the one before.
      Vector sum = hn::Mul(load(y, span), splat(kept));
      Vector other = zero();
      for (size_t n = 0; n < chosen.size(); ++n) {
        sum = hn::MulAdd(splat(weights[n]), load((*this)[chosen[n]] + span.at), sum);
        std::swap(sum, other);
      }
      store(hn::Add(sum, other), y, span);
    });
  }

  // Adds x, by its weight, to each of the chosen rows.
  HWY_INLINE void spread(const float* x, std::span<const int64_t> chosen, const float* weights) const {
    for (const int64_t index : chosen) {
      const Vector weight = splat(*weights++);
      float* row = (*this)[index];
      for (int64_t c = 0; c < pitch_; c += kLanes) store(hn::MulAdd(weight, load(x + c), load(row + c)), row + c);
    }
  }

 private:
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
        rows(capacity),
        places(capacity * problem.rounds) {}

  // `sequence` counts the heads of all sentences.
  void read(int64_t sequence, int64_t in_round, int64_t number) {
    const int64_t reach = p->sorting.reach;
    const int64_t first_rank = std::max<int64_t>(0, (number * p->segment_length) - reach);
    const int64_t end_rank = std::min(p->time, (number + 1) * p->segment_length);
    round = in_round;
    head = sequence % p->attention.heads;
    first_query = (number * p->segment_length) - first_rank;
    end_query = end_rank - first_rank;
    size = std::min(p->time, end_rank + (p->attention.causal ? 0 : reach)) - first_rank;
    const int64_t start = sequence * p->rounds * p->time;
    const int64_t* order = p->sorting.order.const_data_ptr<int64_t>() + start + (round * p->time) + first_rank;
    const int64_t* all_places = p->sorting.places.const_data_ptr<int64_t>() + start;
    for (int64_t i = 0; i < size; ++i) {
      rows[i] = (sequence / p->attention.heads * p->time) + order[i];
      for (int64_t r = 0; r <= round; ++r) places[(i * p->rounds) + r] = all_places[(r * p->time) + order[i]];
      keys.read(i, of(key_rows, i));
      values.read(i, of(value_rows, i));
    }
  }

  Row of(const Rows& tensor, int64_t index) const { return tensor[rows[index]] + (head * p->head_width); }
  float& log_total(float* all, int64_t index) const { return all[(rows[index] * p->attention.heads) + head]; }

  bool meet(int64_t i, int64_t j, int64_t in_round) const {
    return std::abs(places[(i * p->rounds) + in_round] - places[(j * p->rounds) + in_round]) <= p->sorting.reach;
  }

  // Finds the keys that the query meets for the first time, and leaves its unscaled products with them in `weights`.
  bool look_from(int64_t i) {
    int64_t first = i;
    while (first > 0 && meet(i, first - 1, round)) --first;
    int64_t end = i + 1;
    while (!p->attention.causal && end < size && meet(i, end, round)) ++end;
    seen.clear();
    for (int64_t j = first; j < end; ++j) {
      bool known = j == i && p->avoids_self;
      for (int64_t r = 0; r < round; ++r) known |= meet(i, j, r);
      if (!known) seen.push_back(j);
    }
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
  std::vector<int64_t> rows;
  std::vector<int64_t> places;  // [index, round]
  std::vector<int64_t> seen;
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
  const int64_t segments = chunk_count(problem.time, problem.segment_length);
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
  AttentionGradients gradients{at::zeros_like(problem.mixed), at::zeros_like(problem.mixed),
                               (dy.to(at::kFloat).unflatten(-1, {problem.attention.heads, -1}) * alone).flatten(2)};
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
    return plain::attend({in[0], in[1], in[2].to(at::kFloat), attention.heads, attention.key_lengths, attention.causal},
                         band);
  };
  const Recording recording(twin, {attention.queries, attention.keys, attention.values});
  return {recording.value(), [recording](const Tensor& dy) {
            const auto zeros = [&] { return at::zeros_like(recording.value()); };
            AttentionGradients gradients{zeros(), zeros(), zeros()};
            recording.backward(dy, {gradients.queries, gradients.keys, gradients.values});
            return gradients;
          }};
}

}  // namespace revdarts::kernels
#endif
