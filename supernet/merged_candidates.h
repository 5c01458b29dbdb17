#pragma once

#include <optional>
#include <span>
#include <vector>

#include "supernet/mixture.h"
#include "supernet/operations/operation.h"

namespace revdarts {

// An operation that runs, and its place in its node's list.
struct Candidate {
  const Operation* operation;
  size_t index;
};
using Candidates = std::vector<Candidate>;

// sum_o p_o * o(x) on the tuned path. All candidates read one input and add into one output, so their input
// projections are one matrix product, and their output projections, scaled by p, are another:
//
//   x -> [ projected inputs | copies of dx for cores that read x ] -> cores
//     -> [ cores with an output projection | cores without ] -> y
class MergedCandidates {
 public:
  // `mixture` is null for a single candidate.
  MergedCandidates(const Scope& scope, const Candidates& candidates, const Mixture* mixture, int64_t width);

  // x and the result's gradient have the compute type; the result and x's gradient have the full one.
  // With `caches`, one for each candidate, it runs one step of decoding.
  Traced forward(const Tensor& x, const Context& context, std::span<Cache> caches) const;
  // As Operation::note.
  void note(const Tensor& x, const Context& context, std::span<Cache> caches) const;

  // As `forward`, for position-wise candidates, `chunk` positions at a time. The wide tensor between the two products
  // never exists whole: the backward pass makes each chunk of it again. `fill` is as in reversible::Update.
  struct Deferred {
    Traced result;
    std::function<void()> fill;
  };
  Deferred forward_in_chunks(const Tensor& x, const Context& context, int64_t chunk) const;

 private:
  // A run of channels.
  struct Range {
    int64_t start = 0;
    int64_t width = 0;

    Tensor of(const Tensor& tensor) const {
      return width == tensor.size(-1) ? tensor : tensor.narrow(-1, start, width);
    }
  };

  struct Slot {
    const Operation* operation;
    size_t candidate;
    const Slot* host = nullptr;  // whose core holds this one's, if another's does
    bool blended = false;        // has a host, or is one
    Range input;
    Range core;

    const Operation::Parts& parts() const { return operation->parts(); }
  };

  struct Tape {
    Tensor x;
    Tensor cores;
    std::vector<double> weights;
    std::vector<Operation::CoreBackward> core_backwards;
  };

  void find_hosts();
  void lay_out_inputs(const Scope& scope);
  void lay_out_cores(const Scope& scope);
  Tape run_cores(const Tensor& x, const Context& context, std::span<Cache> caches) const;
  Tensor mix(const Tape& tape) const;
  Tensor backward(const Tape& tape, const Tensor& dy) const;
  std::vector<double> log_weight_gradients(const Tape& tape, const Tensor& dy, const Tensor& dcores) const;

  kernels::Path path_;
  const Mixture* mixture_;
  int64_t width_;
  std::vector<Slot> slots_;
  int64_t inputs_width_ = 0;
  int64_t cores_width_ = 0;
  std::optional<PackedLinear> input_;
  std::optional<PackedLinear> noted_input_;  // as much of that as `note` needs
  std::optional<PackedLinear> output_;
};

}  // namespace revdarts
