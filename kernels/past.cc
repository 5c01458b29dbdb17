#include "kernels/past.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/embedding.h>

#include <cstring>

#include "kernels/attention.h"
#include "kernels/convolution.h"

namespace revdarts::kernels {
namespace {

Tensor recall_window(const Tensor& store, const Lineage& lineage, int64_t taps) {
  const Tensor past = recall(store, lineage.last(taps)).flatten(1).unsqueeze(1);
  const int64_t missing = (taps * store.size(1)) - past.size(2);
  return missing == 0 ? past : at::constant_pad_nd(past, {missing, 0});
}

}  // namespace

Lineage Lineage::select(const Tensor& hypotheses) const {
  const auto rows = [&](const Tensor& all) { return all.defined() ? all.index_select(0, hypotheses) : all; };
  return {rows(slots), rows(lengths), capacity};
}

void remember(Tensor& store, const Tensor& x, const Lineage& lineage) {
  if (!store.defined() || store.size(0) < lineage.capacity) {
    const Tensor before = std::exchange(store, x.new_empty({lineage.capacity, x.size(2)}));
    if (before.defined()) store.narrow(0, 0, before.size(0)).copy_(before);
  }
  if (!x.is_cpu() || x.stride(2) != 1) {
    store.index_copy_(0, lineage.slots.select(1, -1), x.squeeze(1));
    return;
  }
  // LibTorch's own goes element by element.
  const auto slots = lineage.slots.accessor<int64_t, 2>();
  const int64_t bytes = x.size(2) * x.element_size();
  const int64_t stride = x.stride(0) * x.element_size();
  auto* to = static_cast<std::byte*>(store.data_ptr());
  const auto* from = static_cast<const std::byte*>(x.const_data_ptr());
  for (int64_t row = 0; row < slots.size(0); ++row) {
    std::memcpy(to + (slots[row][slots.size(1) - 1] * bytes), from + (row * stride), bytes);
  }
}

Tensor recall(const Tensor& store, const Lineage& lineage) { return at::embedding(store, lineage.slots); }

void unfold_past(const Path& path, const Tensor& store, const Lineage& lineage, int64_t taps, const Tensor& y) {
  if (path.tuned && path.device.is_cpu()) return tuned::unfold_past(store, lineage, taps, y);
  y.copy_(recall_window(store, lineage, taps));
}

void attend_past(const Path& path, const Tensor& queries, const Tensor& store, const Lineage& lineage, int64_t heads,
                 const Tensor& y) {
  if (path.tuned && path.device.is_cpu()) return tuned::attend_past(queries, store, lineage, heads, y);
  const auto halves = recall(store, lineage).chunk(2, -1);
  y.copy_(plain::attend({queries, halves[0], halves[1], heads, lineage.lengths}));
}

void mix_past(const Path& path, const Tensor& logits, const Tensor& store, const Lineage& lineage, int64_t taps,
              const Tensor& y) {
  if (path.tuned && path.device.is_cpu()) return tuned::mix_past(logits, store, lineage.last(taps), taps, y);
  y.copy_(plain::mix_windows(recall_window(store, lineage, taps), logits, taps));
}

}  // namespace revdarts::kernels
