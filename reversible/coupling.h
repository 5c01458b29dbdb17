#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "kernels/dropout.h"
#include "kernels/norm.h"
#include "reversible/traced.h"
#include "support/error.h"

// Multi-split reversible layers (Zhao et al. 2021, arXiv 2105.14669). The stream is cut along the channels into
// n splits, and each node updates one of them from the others:
//
//   H_k = pool(Y_1 .. Y_{k-1}, X_{k+1} .. X_n)      Y_k = X_k + G_k(H_k)      X_k = Y_k - G_k(H_k)
//
// With one split, H is the stream itself: the plain residual network, which has no inverse.
namespace revdarts::reversible {

// What a node adds to its split: G(H) = dropout(value). An empty one adds nothing, at no cost.
struct Update {
  Tensor value;
  kernels::Dropout dropout;
  // Takes the gradient of G, and adds that of each pooled split to `sums`. With one split the two are the same
  // tensor, so it must be done with the first before it writes to the second.
  std::function<void(const Tensor& gradient, const std::vector<Tensor>& sums)> backward;
  // If set, `value` is still to be filled in. This does it, and so does `backward`, which saves reconstruction a pass.
  std::function<void()> fill;
};

// G of any node. It must give the same bits when it is run again.
using Branch = std::function<Update(int64_t node, const kernels::Pool& others)>;

// Sees a value inside a stack, on the way forward. It returns the gradient of a loss on that value, or nothing.
using Tap = std::function<Tensor(const Tensor& value)>;
// On the whole stream, by the number of nodes that have run.
using Taps = std::multimap<int64_t, Tap>;

enum class Backprop : uint8_t {
  kNone,         // there will be no backward pass
  kStore,        // keep what each node's backward pass needs
  kCheckpoint,   // keep each node's input, and run the node again on the way back
  kReconstruct,  // keep the stack's output alone, and rebuild each node's input too. With one split: kCheckpoint
};

struct Coupling {
  int64_t nodes = 0;
  int64_t splits = 2;
  kernels::Pooling pooling = kernels::Pooling::kMax;
  Backprop backprop = Backprop::kReconstruct;
  // Keeps the stream on the fixed-point grid, with a straight-through gradient. Reconstruction is then exact, and
  // every backward pass checks that it was.
  bool on_grid = true;
  // If set, the backward pass calls it when it has passed a node.
  std::function<void(int64_t node)> on_passed;
};

// Numbers that are not finite, or too large for the grid.
class Divergence : public Error {
 public:
  using Error::Error;
};

// Runs all nodes on `input`, [batch, time, width]. The backward pass keeps a copy of `branch`.
Traced run_stack(const kernels::Path& path, const Coupling& coupling, const Branch& branch, const Tensor& input,
                 const Taps& taps = {});

// The splits that the node of split k reads.
std::vector<Tensor> others(std::vector<Tensor> splits, int64_t k);

// G from plain LibTorch operators, differentiated by autograd. The Update has no dropout of its own.
Update autograd_update(const std::function<Tensor(const Tensor& pooled)>& g, const kernels::Pool& others);

}  // namespace revdarts::reversible
