#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "supernet/node.h"

namespace revdarts {

// For each node, one for each candidate.
using StackCaches = std::vector<std::vector<Cache>>;

// The encoder or the decoder: nodes on a backbone, and a last norm.
class Stack {
 public:
  // Gives a node with several candidates its mixture.
  using MixtureSource = std::function<const Mixture*(const ModelSpec::Node&)>;

  Stack(const Scope& scope, const ModelSpec& spec, bool decoder, const MixtureSource& mixture_of);

  // The result has the compute type.
  Traced forward(const Tensor& input, const Context& context, const Pass& pass) const;

  Tensor stream_of(const Tensor& input) const;
  // From a stream to the model's width, through `norm` or else the stack's last one.
  Traced read(const Tensor& stream, const Norm* norm = nullptr) const;

  // Nodes from `first` to before `end`, on one more position of some hypotheses. `step` updates the stream in place;
  // `note` leaves it as it is, and only fills the caches.
  void step(const Tensor& stream, int64_t first, int64_t end, const Context& context, StackCaches& caches) const;
  void note(const Tensor& stream, int64_t first, int64_t end, const Context& context, StackCaches& caches) const;

  StackCaches empty_caches() const;
  const std::deque<Node>& nodes() const { return nodes_; }
  int64_t stream_width() const { return width_; }

  // Call it when the mixture's live candidates have changed.
  void follow(const Mixture& mixture);

  // For each position, about what lives from the forward pass to the backward one, and what one node needs at work.
  int64_t kept_bytes(reversible::Backprop backprop, int64_t time) const;
  int64_t working_bytes(int64_t time) const;

 private:
  // The stream as the last norm reads it: two streams are averaged.
  std::vector<Tensor> ends(const Tensor& stream) const { return stream.chunk(copies_, -1); }
  // Calls visit(node, its split, its input, its context) on each.
  template <typename Visit>
  void walk(const Tensor& stream, int64_t first, int64_t end, Context context, const Visit& visit) const;
  std::vector<StackPlan::Step> steps_of(const StackPlan& plan) const;
  reversible::Taps taps_of(const StackPlan& plan, const std::vector<StackPlan::Step>& steps,
                           const Context& context) const;

  kernels::Path path_;
  bool decoder_;
  int64_t copies_;  // of the input in the stream
  int64_t width_;   // of the stream
  reversible::Coupling coupling_;
  std::deque<Node> nodes_;
  std::vector<double> scales_;
  std::vector<Extent> weights_;  // of each node
  Norm norm_;
};

}  // namespace revdarts
