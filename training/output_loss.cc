#include "training/output_loss.h"

#include <ATen/ops/empty_like.h>

#include "kernels/arithmetic.h"

namespace revdarts {

OutputLoss output_loss(const kernels::Path& path, const PackedLinear& layer, const Tensor& hidden,
                       const Tensor& targets, const kernels::CrossEntropy& how, bool backward,
                       const LogitsReader& reader) {
  OutputLoss loss{.gradient = at::empty_like(hidden)};
  const int64_t at_once = kernels::positions_at_once(path, layer.out());
  for (int64_t first = 0; first < hidden.size(0); first += at_once) {
    const auto chunk = [&](const Tensor& tensor) { return tensor.slice(0, first, first + at_once); };
    const Tensor logits = layer.forward(chunk(hidden), path.full());
    const Tensor dlogits = backward ? at::empty_like(logits, path.compute()) : Tensor();
    const Tensor added = reader(logits, first);
    loss.sums += kernels::cross_entropy(path, logits, chunk(targets), how, dlogits);
    if (!backward) continue;
    if (added.defined()) kernels::write_scaled(path, dlogits, added, 1, kernels::Write::kAdd);
    layer.backward(chunk(hidden), dlogits, chunk(loss.gradient), kernels::Write::kReplace);
  }
  return loss;
}

}  // namespace revdarts
