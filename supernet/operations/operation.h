#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "supernet/context.h"
#include "supernet/linear.h"

namespace revdarts {

// Where an operation is built.
struct Site {
  Scope scope;
  int64_t width = 0;
  int64_t memory_width = 0;
  int64_t heads = 1;
  int64_t inner_width = 0;  // of attention and dynamic convolution, all heads together
  int64_t ffn_width = 0;
  bool causal = false;
  int64_t chunk = 64;  // the reach of local and LSH attention
  int64_t rounds = 1;
  std::vector<int64_t> bucket_factors;
  int64_t ffn_chunk = 2048;
  int64_t reach = 0;  // if not 0, that of self-attention
};

// The heads or channels of an operation, any of which can be cut out of it.
struct Units {
  enum Kind : uint8_t { kNone, kHeads, kChannels };
  // An axis of a parameter that is laid out as [groups, units, what each has].
  struct Axis {
    const Parameter* parameter;
    int64_t axis = 0;
    int64_t groups = 1;
  };

  Kind kind = kNone;
  int64_t count = 0;
  std::vector<Axis> axes;  // the first is the output projection's

  void add_outputs_of(const Linear& linear, int64_t groups) {
    axes.insert(axes.end(), {{linear.weight, 0, groups}, {linear.bias, 0, groups}});
  }
};

// A map from [batch, time, width] to the same, declared as output(core(input(x))). A node merges the projections of
// all its candidates into two matrix products. Both are optional: a core alone is an operation too.
//
// No real position may depend on padding, nor, at a causal site, on a later position.
class Operation {
 public:
  struct Parts {
    std::optional<Linear> input;
    int64_t core_width = 0;  // 0 for an operation whose result is always zero
    std::optional<Linear> output;
    int64_t kept_width = 0;  // other channels that `tuned_core` keeps for its backward pass
    bool takes_post_norm = true;
    bool shows_attention = false;  // has `attention_weights`
    bool reads_past = true;        // in decoding
    int64_t query_width = 0;       // the first channels of the core's input, which `note` does not read
  };

  // Writes the gradient of the core's input to dx, and adds to those of the core's own parameters and the memory.
  using CoreBackward = std::function<void(const Tensor& dy, const Tensor& dx)>;

  explicit Operation(Parts parts) : parts_(parts) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  const Parts& parts() const { return parts_; }

  // The core in plain, differentiable LibTorch operators: the definition, and the oracle for the other two forms.
  virtual Tensor core(const Tensor& x, const Context& context) const = 0;

  // The core for one more position, [hypotheses, 1, channels], at a causal site. It is written to y.
  virtual void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const = 0;

  // Only as much of `step` as later positions depend on: for a token that has left the decoder.
  virtual void note(const Tensor& x, const Context& context, Cache& cache) const;

  // The core on the tuned path, written to y. By default `core` runs under autograd.
  virtual CoreBackward tuned_core(const Tensor& x, const Context& context, const Tensor& y) const;

  // If this core's result is a part of `other`'s: the channel at which it starts. It is then not computed again.
  virtual std::optional<int64_t> offset_in(const Operation& /*other*/) const { return std::nullopt; }

  virtual bool is_position_wise() const { return false; }

  virtual Units units() const { return {}; }

  // For the core's input: [batch, heads, time, key time]. Plain and differentiable.
  virtual Tensor attention_weights(const Tensor& /*x*/, const Context& /*context*/) const { return {}; }

  // Multiplications and additions for one position among `length`, beside those of its weight matrices.
  virtual int64_t mixing_flops(int64_t /*length*/) const { return 0; }

  // The whole operation on the plain path; one step of it if there is a cache.
  Tensor operator()(const Tensor& x, const Context& context, Cache* cache = nullptr) const;

 protected:
  // For a core that works on each unit apart, with these units' axes of the two projections.
  Units projected_units(Units::Kind kind, int64_t count) const;

 private:
  Parts parts_;
};

// An operation that sees each position alone.
class PositionWise : public Operation {
 public:
  explicit PositionWise(Parts parts);

  void step(const Tensor& x, const Context& context, Cache& cache, const Tensor& y) const override;
  bool is_position_wise() const override { return true; }
};

}  // namespace revdarts
