#include "reversible/coupling.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <utility>

#include "kernels/autograd.h"
#include "kernels/stream.h"

namespace revdarts::reversible {
namespace {

using Splits = std::vector<Tensor>;

class Stack {
 public:
  Stack(const kernels::Path& path, Coupling coupling, Branch branch)
      : path_(path), coupling_(std::move(coupling)), branch_(std::move(branch)), kept_(coupling_.nodes) {}

  Tensor forward(const Tensor& input, const Taps& taps) {
    splits_ = input.chunk(coupling_.splits, -1);
    if (coupling_.on_grid) {
      for (Tensor& split : splits_) split = add(at::zeros_like(split), {.value = split}, +1);
    }
    if (proves_itself()) input_checksums_ = checksums();

    for (int64_t node = 0; node < coupling_.nodes; ++node) {
      show(taps, node);
      Update g = branch_(node, pool(node));
      if (!g.value.defined()) continue;
      if (g.fill) g.fill();
      if (coupling_.backprop == Backprop::kStore) {
        kept_[node] = std::move(g.backward);
      } else if (coupling_.backprop != Backprop::kNone && !reconstructs()) {
        kept_[node] = [this, node, input = pool(node)](const Tensor& gradient, const Splits& sums) {
          branch_(node, input).backward(gradient, sums);
        };
      }
      update(splits_[node % coupling_.splits], g, +1);
    }
    show(taps, coupling_.nodes);
    return stream();
  }

  // Storing and reconstructing differ only in where a node's backward pass comes from, so they give the same bits.
  Tensor backward(const Tensor& output_gradient) {
    Tensor gradient = output_gradient.clone(at::MemoryFormat::Contiguous);
    const Splits gradients = gradient.chunk(coupling_.splits, -1);
    for (int64_t node = coupling_.nodes - 1; node >= 0; --node) {
      add_tapped(gradient, node + 1);
      const int64_t k = node % coupling_.splits;
      const Update g =
          reconstructs() ? branch_(node, pool(node)) : Update{.backward = std::exchange(kept_[node], nullptr)};
      if (g.backward) {
        g.backward(gradients[k], others(gradients, k));
        if (reconstructs()) update(splits_[k], g, -1);
      }
      if (coupling_.on_passed) coupling_.on_passed(node);
    }
    add_tapped(gradient, 0);
    if (proves_itself() && checksums() != input_checksums_) {
      throw Error("reconstruction did not give back the stack's input: a node gave other bits when it was run again");
    }
    return gradient;
  }

 private:
  bool reconstructs() const { return coupling_.backprop == Backprop::kReconstruct && coupling_.splits > 1; }
  bool proves_itself() const { return reconstructs() && coupling_.on_grid; }

  kernels::Pool pool(int64_t node) const { return {others(splits_, node % coupling_.splits), coupling_.pooling}; }

  Tensor stream() const { return splits_.size() == 1 ? splits_.front() : at::cat(splits_, -1); }

  void show(const Taps& taps, int64_t nodes_done) {
    for (auto [tap, end] = taps.equal_range(nodes_done); tap != end; ++tap) {
      if (Tensor gradient = tap->second(stream()); gradient.defined()) tapped_.emplace(nodes_done, std::move(gradient));
    }
  }

  void add_tapped(const Tensor& gradient, int64_t nodes_done) {
    while (const auto tapped = tapped_.extract(nodes_done)) gradient.add_(tapped.mapped());
  }

  Tensor add(const Tensor& split, const Update& g, float sign) const {
    return kernels::update_stream(path_, split, g.value, {g.dropout, coupling_.on_grid, sign});
  }

  // In place where nothing else holds the split. Every node then finds the heap as the last one did, and touches no new
  // pages of it.
  void update(Tensor& split, const Update& g, float sign) const {
    const Tensor sum = add(split, g, sign);
    split = proves_itself() ? split.copy_(sum) : sum;
  }

  std::vector<uint32_t> checksums() const {
    std::vector<uint32_t> result;
    result.reserve(splits_.size());
    for (const Tensor& split : splits_) result.push_back(kernels::grid_checksum(path_, split));
    return result;
  }

  kernels::Path path_;
  Coupling coupling_;
  Branch branch_;
  Splits splits_;
  std::vector<decltype(Update::backward)> kept_;
  std::multimap<int64_t, Tensor> tapped_;
  std::vector<uint32_t> input_checksums_;
};

}  // namespace

Splits others(Splits splits, int64_t k) {
  if (splits.size() > 1) splits.erase(splits.begin() + k);
  return splits;
}

Traced run_stack(const kernels::Path& path, const Coupling& coupling, const Branch& branch, const Tensor& input,
                 const Taps& taps) {
  if (input.size(-1) % coupling.splits != 0) {
    throw Error("a width of {} cannot be cut into {} equal splits", input.size(-1), coupling.splits);
  }
  const auto stack = std::make_shared<Stack>(path, coupling, branch);
  const Tensor output = stack->forward(input.detach(), taps);
  if (coupling.on_grid && !std::isfinite(output.sum().item<double>())) {
    throw Divergence("an activation is not finite, or has grown beyond {}", kernels::kGridRange);
  }
  if (coupling.backprop == Backprop::kNone) return {output};
  return {output, [stack](const Tensor& gradient) { return stack->backward(gradient); }};
}

Update autograd_update(const std::function<Tensor(const Tensor&)>& g, const kernels::Pool& others) {
  const kernels::Recording recording(
      [&](const Splits& splits) { return g(kernels::plain::pool({splits, others.pooling})); }, others.splits);
  return {.value = recording.value(),
          .backward = [recording](const Tensor& gradient, const Splits& sums) { recording.backward(gradient, sums); }};
}

}  // namespace revdarts::reversible
