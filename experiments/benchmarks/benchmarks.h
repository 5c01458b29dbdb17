#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "experiments/command_line.h"
#include "supernet/model.h"
#include "training/memory.h"
#include "training/metrics.h"

// The benchmarks inside the program. Each returns its figures.
namespace revdarts {

// Whole search steps on random batches.
Json bench_search(const Arguments& arguments);
// Training steps of the `reformer` genotype, with LSH in every layer, on one long random sequence.
Json bench_long(const Arguments& arguments);
// Trains one Reformer layer to repeat a sequence, and scores it with each number of rounds.
Json bench_duplication(const Arguments& arguments);

// The defaults, then the benchmark's own settings as Protobuf text, then the user's.
Config bench_config(const Arguments& arguments, const std::string& own);

Tokens random_text(int64_t length, int64_t vocabulary_size, RandomKey key);
Batch batch_of_all(const Pairs& pairs, const at::Device& device);

// Checks that the model fits in memory, and gives it its first weights.
MemoryEstimate start_model(Model& model, const TrainingSettings& settings, const Workload& workload,
                           std::string_view section, RandomKey key);

// The median time of `steps` steps, and the memory that they took. One more runs first, untimed: it compiles kernels
// and touches memory.
Json time_steps(const Model& model, const MemoryEstimate& memory, int64_t steps,
                const std::function<void(int64_t step)>& step);

}  // namespace revdarts
