#include "experiments/benchmarks/benchmarks.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "data/batches.h"
#include "experiments/config.h"
#include "support/error.h"
#include "support/machine.h"
#include "support/progress.h"
#include "support/settings.h"
#include "support/text_format.h"

namespace revdarts {

Config bench_config(const Arguments& arguments, const std::string& own) {
  Config base = default_config();
  base.mutable_compute()->set_threads(2);
  overlay(base, parse_text<Config>(own, "the benchmark's settings"));
  if (arguments.has("pool"))
    set_path(base, "space.pooling", arguments.get("pool") == "avg" ? "mean" : arguments.get("pool"));
  return arguments.config(base);
}

Tokens random_text(int64_t length, int64_t vocabulary_size, RandomKey key) {
  if (vocabulary_size <= kFirstTextToken) throw UsageError("--vocabulary must be above {}", kFirstTextToken);
  Tokens tokens(length);
  for (int64_t i = 0; i < length; ++i)
    tokens[i] = kFirstTextToken + static_cast<Token>(key.fold(i).below(vocabulary_size - kFirstTextToken));
  return tokens;
}

Batch batch_of_all(const Pairs& pairs, const at::Device& device) {
  Indices all(pairs.size());
  std::iota(all.begin(), all.end(), 0);
  return make_batch(pairs, all, device);
}

MemoryEstimate start_model(Model& model, const TrainingSettings& settings, const Workload& workload,
                           std::string_view section, RandomKey key) {
  if (!settings.has_steps()) throw UsageError("a benchmark has no epochs. Give --steps");
  const MemoryEstimate memory = estimate_memory(model, settings, workload);
  check_fits(memory, kernels::memory_limit_bytes(model.path()), settings, section);
  model.allocate();
  model.initialize(key);
  return memory;
}

Json time_steps(const Model& model, const MemoryEstimate& memory, int64_t steps,
                const std::function<void(int64_t step)>& step) {
  step(0);
  std::vector<double> seconds;
  for (int64_t number = 1; number <= steps; ++number) {
    const Stopwatch clock;
    step(number);
    seconds.push_back(clock.seconds());
  }
  std::ranges::sort(seconds);
  return {{"step_seconds", (seconds[(steps - 1) / 2] + seconds[steps / 2]) / 2},
          {"peak_rss_mib", peak_resident_bytes() / kMebibyte},
          {"peak_gpu_mib", kernels::peak_gpu_bytes(model.path()) / kMebibyte},
          {"weights_grads_adam_mib", memory.parameters / kMebibyte},
          {"packed_weights_mib", memory.packed / kMebibyte},
          {"expected_mib", memory.total() / kMebibyte},
          {"parameters", model.weights().count()},
          {"precision", model.path().type == at::kBFloat16 ? "bf16" : "fp32"},
          {"device", model.path().device.str()},
          {"steps", steps}};
}

}  // namespace revdarts
