#pragma once

#include <array>
#include <functional>
#include <map>
#include <vector>

#include "kernels/past.h"
#include "reversible/coupling.h"
#include "supernet/parameters.h"

namespace revdarts {

// What a stack does in one pass, beside running each of its nodes in turn.
struct StackPlan {
  struct Step {
    int64_t node;      // one that updates the same split as the node whose place it takes
    double scale = 1;  // times the node's own; 0 leaves it out
  };

  std::vector<Step> steps;                       // one for each node, or none
  reversible::Taps states;                       // on the stream
  std::map<int64_t, reversible::Tap> attention;  // by node: on its attention weights, averaged over the heads
  Tensor depths;  // if defined, [batch, time]: a position's stream stays as it is after so many nodes
};

struct Plan {
  StackPlan encoder;
  StackPlan decoder;

  StackPlan& of(bool is_decoder) { return is_decoder ? decoder : encoder; }
};

// How one pass through a model runs. The default is evaluation.
struct Pass {
  reversible::Backprop backprop = reversible::Backprop::kNone;
  bool on_grid = false;
  kernels::Dropout dropout;
  Plan plan;
  // If set, the backward pass calls it with some of the weights, as soon as it will add no more to their gradients.
  std::function<void(Extent)> on_final;
};

// The encoder's output, as the decoder sees it.
struct Memory {
  Tensor states;    // [batch, source time, model width], in the compute type
  Tensor lengths;   // [batch]
  Tensor gradient;  // the decoder's nodes add to it; the encoder's backward pass then runs once
};

// What a node sees beside its input. Backward passes keep a copy, so a later batch cannot change it under them.
struct Context {
  Tensor lengths;  // [batch]; undefined in the decoder, where no real position can see padding
  Memory memory;
  bool differentiable = false;
  RandomKey key;  // differs with the step, the phase and the node in training; in evaluation, with the node alone
  // In decoding: the path, each hypothesis's positions up to the present one, and its rows of the flattened memory.
  kernels::Path path;
  kernels::Lineage target;
  kernels::Lineage source;
};

// What an operation remembers between steps of decoding: stores, as in kernels/past.h.
using Cache = std::array<Tensor, 2>;

// Runs plain LibTorch code on the pooled splits, under autograd if the context is differentiable.
reversible::Update run_plain(const std::function<Tensor(const Tensor&, const Context&)>& function,
                             const kernels::Pool& input, const Context& context);

}  // namespace revdarts
