#pragma once

#include <cstdint>
#include <functional>

#include "kernels/attention.h"

namespace revdarts::kernels {

// Which keys a query sees in self-attention. In each round the positions are sorted by bucket and then by time, and a
// query sees the `reach` members of its bucket before it and, unless it is causal, as many after it. The softmax is
// over all the keys that it sees in any round, each counted once. Padding joins no bucket.
//
// The paper cuts the sorted positions into chunks instead. That is not causal: later tokens move the chunks' borders.
struct Band {
  int64_t reach = 1;
  Tensor buckets;  // [batch, heads, rounds, time]. Undefined: one bucket and one round, which is local attention
  // The keys are the queries, and count by their direction alone. A query is then nearest to itself, so it sees itself
  // only if it sees nothing else.
  bool shared = false;
};

// The sorted positions of a band. Each tensor is [batch, heads, rounds, time].
struct Sorting {
  Sorting(const Attention& attention, const Band& band);

  int64_t reach;  // no more than the length
  Tensor order;   // the position at each rank
  Tensor ranks;   // of each position
  // Of each position: its rank, with more than `reach` added between buckets. So two positions meet in a round if their
  // places are within reach.
  Tensor places;
};

namespace plain {
Tensor attend(const Attention& attention, const Band& band);  // differentiable

// Each head with a mean square of 1, so that after attention's scaling a logit is q . k / |k|. At least float.
Tensor directions(const Tensor& keys, int64_t heads);

// Whether the last of some positions sees each of them in a causal band: [batch, heads, 1, time].
Tensor seen_by_last(const Band& band);
}  // namespace plain

namespace tuned {
// The result and the gradients are float. Shared queries and keys have one gradient, which is in both places.
struct Attended {
  Tensor value;
  std::function<AttentionGradients(const Tensor& dy)> backward;
};
Attended attend(const Attention& attention, const Band& band);
}  // namespace tuned

}  // namespace revdarts::kernels
