#include "kernels/banded_attention.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "kernels/norm.h"
#include "kernels/padding.h"

namespace revdarts::kernels {
namespace {

constexpr int64_t kBeyondAllBuckets = int64_t{1} << 30;
constexpr int64_t kNowhere = -(int64_t{1} << 60);
constexpr double kLastResort = -1e9;
constexpr double kUnseen = -1e30;

// x is [batch, heads, rounds or 1, time, channels]. Takes the positions that `index` names in each round.
Tensor at_positions(const Tensor& x, const Tensor& index) {
  return x.expand({-1, -1, index.size(2), -1, -1}).gather(3, index.unsqueeze(-1).expand({-1, -1, -1, -1, x.size(-1)}));
}

// For each rank, what the rank `back` before it holds.
auto shifter(const Tensor& sorted, int64_t reach, const at::Scalar& outside) {
  return [padded = at::constant_pad_nd(sorted, {0, 0, reach, reach}, outside), reach,
          time = sorted.size(3)](int64_t back) { return padded.narrow(3, reach - back, time); };
}

}  // namespace

Sorting::Sorting(const Attention& attention, const Band& band) : reach(std::min(band.reach, attention.keys.size(1))) {
  const int64_t time = attention.keys.size(1);
  const Tensor times = at::arange(time, attention.keys.options().dtype(at::kLong));
  Tensor buckets = band.buckets.defined()
                       ? band.buckets.contiguous()
                       : at::zeros({attention.keys.size(0), attention.heads, 1, time}, times.options());
  if (attention.key_lengths.defined()) {
    const Tensor real = plain::real_positions(attention.key_lengths, time).view({-1, 1, 1, time});
    buckets = at::where(real, buckets, times + kBeyondAllBuckets);
  }
  order = buckets.argsort(/*stable=*/true, -1).contiguous();
  ranks = at::empty_like(order).scatter_(-1, order, times.expand_as(order));
  places = ranks.add(buckets, reach + 1);
}

// As in the paper: each round has its own softmax, in which a key that the query meets in N rounds has log N taken off
// its logit, and the rounds are merged by a softmax over their logsumexps.
Tensor plain::attend(const Attention& attention, const Band& band) {
  const Sorting sorting(attention, band);
  const int64_t reach = sorting.reach;
  const at::ScalarType type = c10::promoteTypes(attention.values.scalar_type(), at::kFloat);
  const auto sorted = [&](const Tensor& x) {
    return at_positions(by_head(x.to(type), attention.heads).unsqueeze(2), sorting.order);
  };
  const Tensor queries = sorted(attention.queries) / std::sqrt(attention.queries.size(-1) / attention.heads);
  const auto keys =
      shifter(sorted(band.shared ? directions(attention.keys, attention.heads) : attention.keys), reach, 0);
  const auto values = shifter(sorted(attention.values), reach, 0);
  const auto place = shifter(at_positions(sorting.places.unsqueeze(-1), sorting.order), reach, kNowhere);
  const auto all_places =
      shifter(at_positions(sorting.places.transpose(2, 3).unsqueeze(2), sorting.order), reach, kNowhere);

  const int64_t first = attention.causal ? 0 : -reach;
  std::vector<Tensor> logits;
  for (int64_t back = first; back <= reach; ++back) {
    const Tensor meetings = ((all_places(0) - all_places(back)).abs() <= reach).sum(-1).clamp_min(1);
    const Tensor logit = (queries * keys(back)).sum(-1) - meetings.to(type).log();
    const Tensor unseen = (place(0) - place(back)).squeeze(-1) != back;
    logits.push_back(back == 0 && band.shared ? at::zeros_like(logit) + kLastResort
                                              : logit.masked_fill(unseen, kUnseen));
  }
  const Tensor all = at::stack(logits, -1);
  const Tensor weights = all.softmax(-1);
  Tensor mixed = at::zeros_like(queries);
  for (int64_t back = first; back <= reach; ++back)
    mixed = mixed + (weights.narrow(-1, back - first, 1) * values(back));

  const Tensor shares = at_positions(all.logsumexp(-1, /*keepdim=*/true), sorting.ranks).softmax(2);
  return join_heads((shares * at_positions(mixed, sorting.ranks)).sum(2)).to(attention.values.scalar_type());
}

Tensor plain::directions(const Tensor& keys, int64_t heads) {
  const Tensor x = keys.to(c10::promoteTypes(keys.scalar_type(), at::kFloat)).unflatten(-1, {heads, -1});
  return (x * (x.square().mean(-1, /*keepdim=*/true) + kNormEpsilon).rsqrt()).flatten(2);
}

Tensor plain::seen_by_last(const Band& band) {
  const Tensor members = band.buckets == band.buckets.slice(-1, -1);
  const Tensor later_members = members.sum(-1, /*keepdim=*/true) - members.cumsum(-1);
  Tensor seen = members.logical_and(later_members <= band.reach).any(2, /*keepdim=*/true);
  if (band.shared) seen.slice(-1, -1).copy_(seen.sum(-1, /*keepdim=*/true) == 1);
  return seen;
}

}  // namespace revdarts::kernels
