#include <ATen/TensorOperators.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "experiments/benchmarks/benchmarks.h"
#include "retrain/sizing.h"
#include "search_spaces/space.h"
#include "supernet/operations/registry.h"
#include "support/progress.h"
#include "training/learner.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

// Weights, gradients and Adam's two moments.
constexpr int kCopies = 4;

std::string attention_of(const Arguments& arguments) {
  return arguments.has("attention") ? arguments.get("attention") : "lsh_attention";
}

ModelSpec reformer(const Arguments& arguments, const Config& config, ModelSettings settings, int64_t length,
                   int64_t vocabulary) {
  const Architecture genotype = reformer_genotype(/*with_encoder=*/false, {attention_of(arguments)});
  validate_genotype(genotype, operation_catalogue(), "--attention");
  settings.set_length(static_cast<int>(length));
  ModelSpec spec = unroll(genotype, settings, depth_of(config.retrain()), vocabulary);
  check_covers(spec, length);
  return spec;
}

// Sequences 0w0w, in which only the second w is scored. The line break is the second 0, and the begin mark the first.
struct Duplication {
  static constexpr int64_t kSymbols = 127;
  static constexpr int64_t kVocabulary = kFirstTextToken + kSymbols;

  // Until attention finds the right place, copying from it does not pay, nor the other way round. With few symbols in
  // a sequence, copying from anywhere pays; so their number rises from 2 over the first part of the training.
  static int64_t symbols_at(double progress) {
    constexpr double kRise = 0.1;
    return std::lround(2 * std::pow(kSymbols / 2.0, std::min(1.0, progress / kRise)));
  }

  Batch batch(int64_t symbols, RandomKey key, const at::Device& device) const {
    Pairs text{.characters = sequences * length};
    for (int64_t i = 0; i < sequences; ++i) {
      Tokens alphabet(kSymbols);
      std::iota(alphabet.begin(), alphabet.end(), kFirstTextToken);
      shuffle(alphabet, key.fold(i).fold("alphabet"));
      Tokens w((length / 2) - 1);
      for (int64_t t = 0; t < std::ssize(w); ++t) w[t] = alphabet[key.fold(i).fold(t).below(symbols)];
      Tokens tokens = w;
      tokens.push_back(kEnd);
      tokens.insert(tokens.end(), w.begin(), w.end());
      text.target.append(tokens);
    }
    Batch all = batch_of_all(text, device);
    all.target_output = all.target_output.clone();
    all.target_output.slice(1, 0, length / 2).fill_(kPadding);
    all.target_tokens = sequences * ((length / 2) - 1);
    return all;
  }

  // In percent, with the trained weights in a model that may hash otherwise.
  double accuracy(const Model& trained, const ModelSpec& spec, RandomKey key) const {
    constexpr int64_t kScoredTokens = 16384;
    Model model(spec, trained.path());
    model.allocate();
    model.weights().values().copy_(trained.weights().values());
    double right = 0;
    int64_t all = 0;
    while (all < kScoredTokens) {
      const Batch one = batch(kSymbols, key.fold(all), model.path().device);
      const Tensor logits = model.output_layer().forward(model.forward(one, {}).value, model.path().full());
      right += (logits.argmax(-1) == one.target_output).slice(1, length / 2).sum().item<double>();
      all += one.target_tokens;
    }
    return 100 * right / static_cast<double>(all);
  }

  int64_t length;
  int64_t sequences;
};

}  // namespace

Json bench_long(const Arguments& arguments) {
  const Config config =
      bench_config(arguments,
                   "model { width: 256 embedding: 256 } "
                   "retrain { layers: 6 training { steps: 2 rate: 5e-4 dropout: 0 backprop: RECONSTRUCT } }");
  const int64_t length = arguments.count("length", 16384);
  const int64_t vocabulary = arguments.count("vocabulary", 256);
  const TrainingSettings& training = config.retrain().training();
  const RandomKey key(config.seed());
  Model model(reformer(arguments, config, config.model(), length, vocabulary),
              kernels::training_path(config.compute()));
  const MemoryEstimate memory =
      start_model(model, training, {length, length, kCopies, /*one_shape=*/true}, "retrain.training", key);
  Learner learner(model, training);
  Json figures = time_steps(model, memory, training.steps(), [&](int64_t step) {
    Pairs text{.characters = length};
    text.target.append(random_text(length, vocabulary, key.fold("text").fold(step)));
    learner.update(batch_of_all(text, model.path().device), training.rate(), key.fold(step));
  });
  figures.update({{"attention", attention_of(arguments)},
                  {"length", length},
                  {"layers", config.retrain().layers()},
                  {"threads", kernels::use_threads(config.compute())}});
  return figures;
}

Json bench_duplication(const Arguments& arguments) {
  // One row of positions gives each its own vector, as in the paper. With an embedding as wide as the model the tied
  // table first predicts each token from itself, and training answers that with a constant.
  const Config config = bench_config(
      arguments,
      "model { width: 256 embedding: 128 ffn_ratio: 1 axial_rows: 1 } "
      "retrain { layers: 1 training { steps: 7000 rate: 5e-4 warmup: 100 dropout: 0 label_smoothing: 0 } }");
  const Duplication task{arguments.count("length", 512), arguments.count("sentences", 8)};
  if (task.length < 4 || task.length % 2 != 0) throw UsageError("--length must be even and at least 4");
  const auto spec = [&](bool full, int rounds) {
    ModelSettings settings = config.model();
    settings.set_rounds(rounds);
    if (full) {
      settings.set_buckets(1);
      settings.set_chunk(static_cast<int>(task.length));
    }
    return reformer(arguments, config, settings, task.length, Duplication::kVocabulary);
  };
  const TrainingSettings& training = config.retrain().training();
  const RandomKey key(config.seed());
  const bool full = arguments.has("full");
  Model model(spec(full, full ? 1 : config.model().rounds()), kernels::training_path(config.compute()));
  start_model(model, training, {task.sequences * task.length, task.length, kCopies, /*one_shape=*/true},
              "retrain.training", key);

  Learner learner(model, training);
  Progress progress("duplication", 0, training.steps());
  const Stopwatch clock;
  for (int64_t step = 0; step < training.steps(); ++step) {
    const int64_t symbols = Duplication::symbols_at(static_cast<double>(step) / static_cast<double>(training.steps()));
    const Batch batch = task.batch(symbols, key.fold("training").fold(step), model.path().device);
    const StepReport report = learner.update(batch, learning_rate(training, step), key.fold(step));
    progress.update(step + 1, fmt::format("loss {:.3f}", report.loss_sum / static_cast<double>(report.tokens)));
  }
  Json figures = {{"length", task.length},
                  {"chunk", config.model().chunk()},
                  {"steps", training.steps()},
                  {"training_seconds", clock.seconds()}};
  figures["accuracy"]["full"] = task.accuracy(model, spec(true, 1), key.fold("test"));
  for (const int rounds : {8, 4, 2, 1})
    figures["accuracy"][std::to_string(rounds)] = task.accuracy(model, spec(false, rounds), key.fold("test"));
  return figures;
}

}  // namespace revdarts
