#include "kernels/attention.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/combine-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

auto into(float* first, int64_t stride) {
  return [first, stride](int64_t m, Vector v) { store(v, first + (m * stride)); };
}

void copy_as_floats(const Rows& rows, int64_t first, int64_t count, const Scratch& to) {
  for (int64_t i = 0; i < count; ++i) {
    for_each_span(rows.width, [in = rows.walk(first + i), out = to.row(i * rows.width)](Span span) {
      store(load(in, span), out, span);
    });
  }
}

// One sentence's inputs, with the queries along the lanes.
struct Sentence {
  explicit Sentence(const Attention& attention)
      : query_rows(attention.queries),
        key_rows(attention.keys),
        value_rows(attention.values),
        query_time(attention.queries.size(1)),
        key_time(attention.keys.size(1)),
        width(query_rows.width),
        head_width(width / attention.heads),
        scale(1 / std::sqrt(static_cast<float>(head_width))),
        causal(attention.causal),
        lengths(attention.key_lengths, key_time),
        queries(width, query_time),
        keys(key_time * width),
        values(key_time * width) {}

  void read(int64_t sentence) {
    length = lengths[sentence];
    queries.read(query_rows, sentence * query_time, query_time);
    copy_as_floats(key_rows, sentence * key_time, length, keys);
    copy_as_floats(value_rows, sentence * key_time, length, values);
  }

  // The weights that one vector of queries, from `time` on, gives to each of the first `count` keys.
  void weigh(int64_t channel, int64_t time, int64_t count, float* weights, int64_t stride) const {
    const Vector factor = splat(scale);
    const Vector last_seen = causal ? hn::Iota(kFloats, time) : splat(static_cast<float>(count));
    combine(count, {keys + channel, width, 1}, {queries[channel] + time, queries.stride()}, head_width,
            [=](int64_t key, Vector score) {
              const auto seen = hn::Le(splat(static_cast<float>(key)), last_seen);
              store(hn::IfThenElse(seen, hn::Mul(score, factor), splat(kMasked)), weights + (key * stride));
            });
    softmax_down(weights, count, stride);
  }

  Rows query_rows;
  Rows key_rows;
  Rows value_rows;
  int64_t query_time;
  int64_t key_time;
  int64_t width;
  int64_t head_width;
  float scale;
  bool causal;
  SentenceLengths lengths;
  Columns queries;
  Scratch keys;
  Scratch values;
  int64_t length = 0;
};

// Beyond this the square of weights leaves the cache, and there are too few sentences to share among the threads.
bool is_long(const Attention& attention) { return std::max(attention.queries.size(1), attention.keys.size(1)) > 320; }

void attend(const Attention& attention, const Tensor& y) {
  if (is_long(attention)) return chunked::attend(attention, y);
  const Rows output(y);
  on_each_thread(y.size(0), 1, [&](Worker worker) {
    Sentence s(attention);
    const Scratch weights(s.key_time * kLanes);
    const Columns mixed(s.width, s.query_time);
    while (const auto chunk = worker.next()) {
      const int64_t sentence = chunk->index;
      s.read(sentence);
      for (int64_t channel = 0; channel < s.width; channel += s.head_width) {
        for (int64_t time = 0; time < s.query_time; time += kLanes) {
          const int64_t count = s.causal ? std::min(s.length, time + kLanes) : s.length;
          s.weigh(channel, time, count, weights + 0, kLanes);
          combine(s.head_width, {s.values + channel, 1, s.width}, {weights + 0, kLanes}, count,
                  into(mixed[channel] + time, mixed.stride()));
        }
      }
      mixed.write(output, sentence * s.query_time, s.query_time);
    }
  });
}

// The gradient of one head's keys or values: for each key, its row of `weights` times the queries' `rows`.
void sum_over_queries(const Sentence& s, const Columns& weights, const float* rows, Row first, int64_t stride) {
  for_each_span(s.head_width, [&](Span span) {
    const auto emit = [=](int64_t key, Vector sum) { store(sum, first + (key * stride), span); };
    combine(s.length, {weights[0], weights.stride(), 1}, {rows + span.at, s.width}, s.query_time, emit);
    for (int64_t key = s.length; key < s.key_time; ++key) emit(key, zero());
  });
}

void attend_backward(const Attention& attention, const Tensor& dy, const AttentionGradients& gradients) {
  if (is_long(attention)) return chunked::attend_backward(attention, dy, gradients);
  const Rows dy_rows(dy);
  const Rows dq_rows(gradients.queries);
  const Rows dk_rows(gradients.keys);
  const Rows dv_rows(gradients.values);
  on_each_thread(dy.size(0), 1, [&](Worker worker) {
    Sentence s(attention);
    const Columns weights(s.key_time, s.query_time);
    const Columns dscores(s.key_time, s.query_time);
    const Columns dmixed(s.width, s.query_time);
    const Columns dqueries(s.width, s.query_time);
    const Scratch queries_by_row(s.query_time * s.width);
    const Scratch dmixed_by_row(s.query_time * s.width);
    const int64_t stride = weights.stride();
    while (const auto chunk = worker.next()) {
      const int64_t sentence = chunk->index;
      const int64_t first_query = sentence * s.query_time;
      const int64_t first_key = sentence * s.key_time;
      s.read(sentence);
      for (const Rows* rows : {&dk_rows, &dv_rows}) rows->walk(first_key, s.key_time);
      dmixed.read(dy_rows, first_query, s.query_time);
      copy_as_floats(s.query_rows, first_query, s.query_time, queries_by_row);
      copy_as_floats(dy_rows, first_query, s.query_time, dmixed_by_row);
      for (int64_t channel = 0; channel < s.width; channel += s.head_width) {
        for (int64_t time = 0; time < s.query_time; time += kLanes) {
          s.weigh(channel, time, s.length, weights[0] + time, stride);
          combine(s.length, {s.values + channel, s.width, 1}, {dmixed[channel] + time, stride}, s.head_width,
                  into(dscores[0] + time, stride));
          softmax_down_backward(weights[0] + time, dscores[0] + time, s.length, stride, s.scale);
          combine(s.head_width, {s.keys + channel, 1, s.width}, {dscores[0] + time, stride}, s.length,
                  into(dqueries[channel] + time, stride));
        }
        sum_over_queries(s, dscores, queries_by_row + channel, dk_rows[first_key] + channel, dk_rows.stride);
        sum_over_queries(s, weights, dmixed_by_row + channel, dv_rows[first_key] + channel, dv_rows.stride);
      }
      dqueries.write(dq_rows, first_query, s.query_time);
    }
  });
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/gpu/kernels.h"

namespace revdarts::kernels {

HWY_EXPORT(attend);
void tuned::attend(const Attention& attention, const Tensor& y) { REVDARTS_KERNEL(y, attend)(attention, y); }

HWY_EXPORT(attend_backward);
void tuned::attend_backward(const Attention& attention, const Tensor& dy, const AttentionGradients& gradients) {
  REVDARTS_KERNEL(dy, attend_backward)(attention, dy, gradients);
}

}  // namespace revdarts::kernels
#endif
