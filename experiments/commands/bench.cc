#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "experiments/commands/commands.h"
#include "experiments/config.h"
#include "search/bilevel.h"
#include "search/search.h"
#include "support/choices.h"
#include "support/machine.h"
#include "support/settings.h"
#include "support/text_format.h"
#include "support/unicode.h"
#include "training/memory.h"

namespace revdarts {
namespace {

// The supernet of experiments/benchmarks/supernet.py, with alpha learning from the first step.
Config bench_config(const Arguments& arguments) {
  Config base = default_config();
  overlay(base, parse_text<Config>("compute { threads: 2 } model { heads: 8 } "
                                   "search { layers: 4 weights_only: 0 training { steps: 5 rate: 5e-4 } }",
                                   "bench search"));
  if (arguments.has("pool"))
    set_path(base, "space.pooling", arguments.get("pool") == "avg" ? "mean" : arguments.get("pool"));
  return arguments.config(base);
}

struct BatchShape {
  int64_t vocabulary;
  int64_t sentences;
  int64_t length;  // of each side, with its mark
};

Batch random_batch(const BatchShape& shape, RandomKey key, const at::Device& device) {
  Pairs pairs;
  int64_t draws = 0;
  for (Sentences* side : {&pairs.source, &pairs.target}) {
    for (int64_t i = 0; i < shape.sentences; ++i) {
      Tokens tokens(shape.length - 1);
      for (Token& token : tokens) {
        token = kFirstTextToken + static_cast<Token>(key.fold(draws++).below(shape.vocabulary - kFirstTextToken));
      }
      side->append(tokens);
    }
  }
  Indices all(shape.sentences);
  std::iota(all.begin(), all.end(), 0);
  return make_batch(pairs, all, device);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// One step more than asked for runs first, untimed: it compiles kernels and touches memory.
double median_step_seconds(Model& model, SearchSettings settings, const BatchShape& shape, RandomKey key) {
  const int64_t steps = settings.training().steps() + 1;
  settings.mutable_training()->set_steps(steps);
  BilevelOptimizer optimizer(model, settings, key);
  std::vector<double> seconds;
  for (int64_t step = 0; step < steps; ++step) {
    const Stopwatch clock;
    const auto batch = [&](const char* use) {
      return random_batch(shape, key.fold(use).fold(step), model.path().device);
    };
    optimizer.step(step, batch("weights"), batch("alpha"));
    if (step > 0) seconds.push_back(clock.seconds());
  }
  return median(seconds);
}

void run_bench(const Arguments& arguments) {
  if (arguments.operand() != "search") {
    throw UsageError("unknown benchmark \"{}\". {}", arguments.operand(), suggest(arguments.operand(), {"search"}));
  }
  const Config config = bench_config(arguments);
  const SearchSettings& search = config.search();
  const BatchShape shape{arguments.count("vocabulary", 8000), arguments.count("sentences", 64),
                         arguments.count("length", 32)};
  if (shape.vocabulary <= kFirstTextToken) throw UsageError("--vocabulary must be above {}", kFirstTextToken);
  if (!search.training().has_steps()) throw UsageError("a benchmark has no epochs. Give --steps");

  Model model(supernet_of(space_of(config), config.model(), search, shape.vocabulary),
              kernels::training_path(config.compute()));
  const MemoryEstimate memory = estimate_memory(
      model, search.training(), {shape.sentences * shape.length, search_copies(search), /*one_shape=*/true});
  check_fits(memory, kernels::memory_limit_bytes(model.path()), search.training(), "search.training");
  const RandomKey key(config.seed());
  model.allocate();
  model.initialize(key);
  const double seconds = median_step_seconds(model, search, shape, key);

  std::cout << Json{{"step_seconds", seconds},
                    {"peak_rss_mib", peak_resident_bytes() / kMebibyte},
                    {"peak_gpu_mib", kernels::peak_gpu_bytes(model.path()) / kMebibyte},
                    {"weights_grads_adam_mib", memory.parameters / kMebibyte},
                    {"packed_weights_mib", memory.packed / kMebibyte},
                    {"expected_mib", memory.total() / kMebibyte},
                    {"parameters", model.weights().count()},
                    {"backprop", lowercase(TrainingSettings::Backprop_Name(search.training().backprop()))},
                    {"precision", model.path().type == at::kBFloat16 ? "bf16" : "fp32"},
                    {"norm", lowercase(Architecture::Norm_Name(config.space().norm()))},
                    {"pool", config.space().pooling() == Architecture::MAX ? "max" : "avg"},
                    {"dropout", search.training().dropout()},
                    {"compile", arguments.has("compile")},
                    {"width", config.model().width()},
                    {"embedding", config.model().embedding()},
                    {"layers", search.layers()},
                    {"vocabulary", shape.vocabulary},
                    {"sentences", shape.sentences},
                    {"length", shape.length},
                    {"steps", search.training().steps()},
                    {"device", config.compute().device()},
                    {"threads", kernels::use_threads(config.compute())}}
            << '\n';
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Time whole search steps on random batches, and print one line of JSON",
          .example = "revdarts bench search --backprop reconstruct --width 192 --layers 4",
          .operand = "search",
          .flags = {{"backprop", "store|checkpoint|reconstruct", "", {"search.training.backprop"}},
                    {"norm", "pre|post", "", {"space.norm"}},
                    {"pool", "max|avg", "How a node pools the other splits"},
                    {"dropout", "P", "", {"search.training.dropout"}},
                    {"width", "N", "", {"model.width"}},
                    {"embedding", "N", "", {"model.embedding"}},
                    {"layers", "N", "In each stack; 4 by default", {"search.layers"}},
                    {"vocabulary", "N", "8000 by default"},
                    {"sentences", "N", "In a batch; 64 by default"},
                    {"length", "N", "Of each sentence; 32 by default"},
                    {"steps", "N", "Timed steps, after one that is not; 5 by default", {"search.training.steps"}},
                    {"compile", "", "No effect; taken so that the same flags serve the PyTorch peer"}},
          .run = run_bench};
}

}  // namespace revdarts
