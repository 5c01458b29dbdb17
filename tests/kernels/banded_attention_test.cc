#include "kernels/banded_attention.h"

#include "kernels/hashing.h"
#include "tests/kernels/twins.h"

namespace revdarts::kernels {
namespace {

constexpr int64_t kHeads = 2;

// Marks the keys that one query sees in one round, by walking outwards from it and counting members of its bucket.
void mark_seen(const int64_t* buckets, int64_t query, int64_t length, int64_t reach, bool causal, bool* seen) {
  for (const int64_t direction : {-1, 1}) {
    int64_t left = causal && direction > 0 ? 0 : reach;
    for (int64_t key = query + direction; key >= 0 && key < length && left > 0; key += direction) {
      if (buckets[key] != buckets[query]) continue;
      seen[key] = true;
      --left;
    }
  }
}

// The definition, as a mask for dense attention.
Tensor visible_by_counting(const Attention& attention, const Band& band) {
  const int64_t batch = attention.keys.size(0);
  const int64_t time = attention.keys.size(1);
  const Tensor buckets = band.buckets.defined() ? band.buckets.cpu() : at::zeros({batch, kHeads, 1, time}, at::kLong);
  const Tensor visible = at::zeros({batch, kHeads, time, time}, at::kBool);
  for (int64_t i = 0; i < batch * kHeads; ++i) {
    const int64_t length = attention.key_lengths.defined() ? attention.key_lengths[i / kHeads].item<int64_t>() : time;
    const int64_t rounds = buckets.size(2);
    for (int64_t query = 0; query < time; ++query) {
      bool* seen = visible.data_ptr<bool>() + (((i * time) + query) * time);
      for (int64_t round = 0; round < rounds && query < length; ++round) {
        mark_seen(buckets.const_data_ptr<int64_t>() + (((i * rounds) + round) * time), query, length, band.reach,
                  attention.causal, seen);
      }
      seen[query] = !band.shared || std::count(seen, seen + time, true) == 0;
    }
  }
  return visible.to(attention.keys.device());
}

struct Case {
  int64_t time;
  int64_t head_width;
  int64_t reach;
  int64_t rounds;  // 0 for local attention
  int64_t buckets;
};

// The result and the three gradients, end to end.
Tensor differentiate(const Attention& attention, const Tensor& dy,
                     const std::function<Tensor(const Attention&)>& attend) {
  const Tensor queries = leaf(attention.queries);
  const Attention twin{queries,
                       attention.keys.is_same(attention.queries) ? queries : leaf(attention.keys),
                       leaf(attention.values),
                       kHeads,
                       attention.key_lengths,
                       attention.causal};
  const Tensor y = attend(twin);
  y.backward(dy.to(at::kDouble));
  return at::cat({y.detach(), twin.queries.grad(), twin.keys.grad(), twin.values.grad()});
}

TEST(Banded, BothFormsEqualDenseAttentionUnderTheRulesMask) {
  // The last two span several of the tuned kernel's segments.
  constexpr std::array<Case, 7> kCases = {{{1, 1, 4, 2, 2},
                                           {7, 3, 64, 1, 1},
                                           {40, 83, 5, 0, 1},
                                           {37, 9, 2, 4, 3},
                                           {30, 5, 3, 2, 50},
                                           {530, 4, 6, 2, 7},
                                           {300, 2, 9, 0, 1}}};
  for_each_trial([&](const Trial& trial) {
    for (const auto [time, head_width, reach, rounds, buckets] : kCases) {
      for (const bool causal : {false, true}) {
        SCOPED_TRACE(testing::Message() << time << " " << causal);
        const int64_t batch = time > 100 ? 1 : 3;
        const auto random = [&] { return trial.random({batch, time, kHeads * head_width}); };
        const Tensor first = random();
        const Attention attention{first,
                                  rounds > 0 ? first : random(),
                                  random(),
                                  kHeads,
                                  causal ? Tensor() : trial.integers((time + 1) / 2, time + 1, batch),
                                  causal};
        Band band{.reach = reach, .shared = rounds > 0};
        if (rounds > 0)
          band.buckets = trial.integers(0, buckets, batch * kHeads * rounds * time).view({batch, kHeads, rounds, time});
        const Tensor dy = random();
        const Tensor visible = visible_by_counting(attention, band);
        const Tensor expected = differentiate(attention, dy, [&](const Attention& own) {
          return plain::attend(
              {own.queries, band.shared ? plain::directions(own.keys, kHeads) : own.keys, own.values, kHeads}, visible);
        });

        EXPECT_TRUE(close(differentiate(attention, dy, [&](const Attention& own) { return plain::attend(own, band); }),
                          expected, kDoubleTolerance));
        const tuned::Attended found = tuned::attend(attention, band);
        const auto [queries, keys, values] = found.backward(dy);
        EXPECT_TRUE(close(at::cat({found.value, queries, keys, values}), expected, kFloatTolerance));
        if (causal && rounds > 0) {
          EXPECT_TRUE(plain::seen_by_last(band).equal(visible.slice(2, -1)));
        }
      }
    }
  });
}

TEST(Banded, HashingEqualsItsTwin) {
  for_each_trial([](const Trial& trial) {
    for (const std::vector<int64_t>& factors : {std::vector<int64_t>{}, {2}, {26}, {16, 6}}) {
      const Tensor queries = trial.random({3, 21, kHeads * 7});
      const Hash hash = Hash::draw(RandomKey(1), 3, factors, 7);
      EXPECT_TRUE(
          tuned::buckets_of(queries, kHeads, hash).equal(plain::buckets_of(queries.to(at::kDouble), kHeads, hash)));
    }
  });
}

TEST(Banded, HashingUsesEveryBucketAndKeepsNeighboursTogether) {
  at::manual_seed(1);
  const Tensor queries = at::randn({1, 4000, 32});
  const Hash hash = Hash::draw({}, 2, {8, 6}, 32);
  const Tensor buckets = tuned::buckets_of(queries, 1, hash);
  const Tensor counts = buckets.flatten().bincount();
  EXPECT_EQ(counts.size(0), 48);
  EXPECT_GT(counts.min().item<int64_t>(), 0);
  const auto agreement = [&](const Tensor& others) { return (others == buckets).to(at::kFloat).mean().item<double>(); };
  EXPECT_GT(agreement(tuned::buckets_of((3 * queries) + (0.15 * at::randn_like(queries)), 1, hash)), 0.85);
  EXPECT_LT(agreement(buckets.flip(2)), 0.1);
  EXPECT_TRUE(Hash::draw({}, 8, {8, 6}, 32).rotations.slice(0, 0, 2).equal(hash.rotations));
}

}  // namespace
}  // namespace revdarts::kernels
