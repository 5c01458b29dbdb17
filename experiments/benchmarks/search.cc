#include "search/search.h"

#include <nlohmann/json.hpp>

#include "experiments/benchmarks/benchmarks.h"
#include "experiments/config.h"
#include "search/bilevel.h"
#include "support/unicode.h"

namespace revdarts {

// The supernet of supernet.py, with alpha learning from the first step.
Json bench_search(const Arguments& arguments) {
  const Config config = bench_config(
      arguments, "model { heads: 8 } search { layers: 4 weights_only: 0 training { steps: 5 rate: 5e-4 } }");
  const int64_t vocabulary = arguments.count("vocabulary", 8000);
  const int64_t sentences = arguments.count("sentences", 64);
  const int64_t length = arguments.count("length", 32);  // of each side, with its mark
  SearchSettings search = config.search();
  const RandomKey key(config.seed());
  Model model(supernet_of(space_of(config), config.model(), search, vocabulary),
              kernels::training_path(config.compute()));
  const MemoryEstimate memory =
      start_model(model, search.training(), {sentences * length, length, search_copies(search), /*one_shape=*/true},
                  "search.training", key);
  const auto batch = [&](RandomKey own) {
    Pairs pairs;
    for (int64_t i = 0; i < 2 * sentences; ++i)
      (i < sentences ? pairs.source : pairs.target).append(random_text(length - 1, vocabulary, own.fold(i)));
    return batch_of_all(pairs, model.path().device);
  };

  const int64_t steps = search.training().steps();
  search.mutable_training()->set_steps(steps + 1);
  BilevelOptimizer optimizer(model, search, key);
  Json figures = time_steps(model, memory, steps, [&](int64_t step) {
    optimizer.step(step, batch(key.fold("weights").fold(step)), batch(key.fold("alpha").fold(step)));
  });
  figures.update({{"backprop", lowercase(TrainingSettings::Backprop_Name(search.training().backprop()))},
                  {"norm", lowercase(Architecture::Norm_Name(config.space().norm()))},
                  {"pool", config.space().pooling() == Architecture::MAX ? "max" : "avg"},
                  {"dropout", search.training().dropout()},
                  {"compile", arguments.has("compile")},
                  {"width", config.model().width()},
                  {"embedding", config.model().embedding()},
                  {"layers", search.layers()},
                  {"vocabulary", vocabulary},
                  {"sentences", sentences},
                  {"length", length},
                  {"threads", kernels::use_threads(config.compute())}});
  return figures;
}

}  // namespace revdarts
