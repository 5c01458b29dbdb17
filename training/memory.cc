#include "training/memory.h"

#include <algorithm>

#include "support/error.h"
#include "support/machine.h"
#include "training/loss.h"

namespace revdarts {

MemoryEstimate estimate_memory(const Model& model, const TrainingSettings& settings, const Workload& workload) {
  constexpr int64_t kFloatBytes = sizeof(float);
  // Measured. oneDNN compiles kernels for each shape of matrix, and for each size of piece that batches are cut into.
  const int64_t kernels =
      (64 + (model.path().tuned && !workload.one_shape ? 3 * model.matrix_shapes() : 0)) * kMebibyte;
  const int64_t slice = std::max(workload.length, std::min<int64_t>(workload.tokens, settings.slice_tokens()));
  const int64_t vocabulary = model.output_layer().out();
  const int64_t logits =
      std::min(slice, kernels::positions_at_once(model.path(), vocabulary)) * vocabulary * 2 * kFloatBytes;
  // A later stage in the same process reuses what an earlier one has left resident.
  static const int64_t at_first = resident_bytes();
  return {.program = at_first + kernels,
          .parameters = (model.weights().count() * workload.copies * kFloatBytes) + workload.teacher_bytes,
          .packed = model.packed_bytes(),
          .activations = (slice * model.activation_bytes(backprop_of(settings), workload.length)) + logits};
}

void check_fits(const MemoryEstimate& estimate, int64_t limit, const TrainingSettings& settings,
                std::string_view section) {
  if (estimate.total() <= limit) return;
  const std::string problem = fmt::format("this run needs about {} MiB of memory, and {} MiB is available",
                                          estimate.total() / kMebibyte, limit / kMebibyte);
  const int64_t fixed = estimate.total() - estimate.activations;
  if (fixed >= limit) {
    throw Error("{}. The weights and optimiser alone take {} MiB: lower --width, --layers or model.embedding", problem,
                (estimate.parameters + estimate.packed) / kMebibyte);
  }
  const bool reconstructs = settings.backprop() == TrainingSettings::RECONSTRUCT;
  throw Error("{0}. Activations take {1} MiB: lower {2}.slice_tokens from {3}{4}. The batch stays the same", problem,
              estimate.activations / kMebibyte, section, tokens_at_once(settings),
              reconstructs ? "" : fmt::format(", or set {}.backprop=reconstruct", section));
}

}  // namespace revdarts
