#pragma once

#include <optional>
#include <span>
#include <vector>

#include "supernet/merged_candidates.h"
#include "supernet/model.pb.h"
#include "supernet/norm.h"
#include "supernet/post_norm_candidates.h"

namespace revdarts {

// G of one split: a mixture of candidates in a search, and one operation afterwards.
//
//   pre-norm:   G(H) = dropout(sum_o p_o * o(LayerNorm(H)))
//   post-norm:  G(H) = sum_o p_o * LayerNorm(H + dropout(o(H)))     the paper's; zero and identity are not wrapped
class Node {
 public:
  // `mixture` is null for a single candidate.
  Node(const ModelSpec::Node& spec, Architecture::Norm norm, const Site& site, const Mixture* mixture);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  // With `caches`, one for each candidate, it runs one step of decoding.
  reversible::Update run(const kernels::Pool& input, const Context& context, const kernels::Dropout& dropout,
                         std::span<Cache> caches = {}) const;
  // As Operation::note.
  void note(const kernels::Pool& input, const Context& context, std::span<Cache> caches) const;

  // Its one operation, or null for a mixture.
  const Operation* operation() const { return mixture_ == nullptr ? candidates_.front().get() : nullptr; }
  bool shows_attention() const { return operation() != nullptr && operation()->parts().shows_attention; }
  // As `run`, for the mean of its heads' attention weights in place of G.
  reversible::Update attention(const kernels::Pool& input, const Context& context) const;

  const Mixture* mixture() const { return mixture_; }
  // Call it when the mixture's live candidates have changed.
  void follow_mixture();

  size_t candidate_count() const { return candidates_.size(); }
  // About what `run` keeps of each position for its backward pass, in sequences of this length.
  int64_t kept_bytes(int64_t time) const;

 private:
  void find_running();
  bool runs_in_chunks(int64_t time) const;
  void lay_out(const Scope& scope);
  Tensor plain_input(const Tensor& pooled) const;
  Tensor plain_g(const Tensor& pooled, const Context& context, const kernels::Dropout& dropout,
                 std::span<Cache> caches) const;

  kernels::Path path_;
  int64_t width_;
  int64_t ffn_chunk_;
  const Mixture* mixture_;
  std::vector<std::unique_ptr<Operation>> candidates_;
  Candidates running_;  // those that are live and do something
  std::optional<Norm> pre_norm_;
  // Only a single candidate has one. In a mixture a learned gain would cancel alpha.
  std::optional<Norm> post_norm_;
  // On the tuned path, one of these.
  std::optional<MergedCandidates> merged_;
  std::optional<PostNormCandidates> separate_;
};

}  // namespace revdarts
