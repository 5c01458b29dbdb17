#include "kernels/likeliest.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>

namespace revdarts::kernels {

Likeliest likeliest(const Path& path, const Tensor& logits, int64_t first, int64_t count) {
  if (path.tuned && path.device.is_cpu()) {
    const int64_t rows = logits.size(0);
    Likeliest result{at::empty({rows, count}, at::kDouble), at::empty({rows, count}, at::kLong),
                     at::empty({rows}, at::kDouble)};
    tuned::likeliest(logits, first, result);
    return result;
  }
  const Tensor all = logits.log_softmax(-1);
  const auto [scores, columns] = all.slice(1, first).topk(count, 1);
  return {scores.to(at::kCPU, at::kDouble), columns.cpu() + first, all.select(1, first - 1).to(at::kCPU, at::kDouble)};
}

}  // namespace revdarts::kernels
