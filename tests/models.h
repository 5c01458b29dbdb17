#pragma once

#include <memory>
#include <numeric>
#include <string>

#include "data/batches.h"
#include "experiments/config.h"
#include "inference/beam_search.h"
#include "search/search.h"
#include "search_spaces/space.h"
#include "supernet/model.h"
#include "supernet/spec.h"
#include "support/settings.h"
#include "support/text_format.h"
#include "tests/tensors.h"

namespace revdarts {

constexpr int64_t kVocabulary = 21;

// The default config at a tiny size, with `text` laid over it.
inline Config tiny_config(const std::string& text = "") {
  Config config = default_config();
  overlay(config, parse_text<Config>("model { width: 24 embedding: 10 heads: 2 }", "test"));
  overlay(config, parse_text<Config>(text, "test"));
  return config;
}

inline ModelSpec supernet_spec(const Config& config, int64_t vocabulary = kVocabulary) {
  return supernet_of(expand_space(config.space()), config.model(), config.search(), vocabulary);
}

// Of a genotype in text, at the tiny size.
inline ModelDescription describe_genotype(const std::string& text, Depth depth, const std::string& config = "") {
  ModelDescription description;
  *description.mutable_architecture() = parse_text<Architecture>(text, "test");
  *description.mutable_spec() = unroll(description.architecture(), tiny_config(config).model(), depth, kVocabulary);
  return description;
}

// It has every kind of operation that has heads or channels.
constexpr const char* kMixedGenotype = R"(
  encoder { layer { node { op: "self_attention" } node { op: "ffn_double" } }
            layer { node { op: "dynconv3" } node { op: "relative_attention" } } }
  decoder { layer { node { op: "self_attention" } node { op: "ffn" } node { op: "cross_attention" } }
            layer { node { op: "lsh_attention" } node { op: "lstm" } node { op: "cross_attention" } } })";

// Biases, gains and alpha are moved off their neutral starting values, which would hide mistakes.
inline std::unique_ptr<Model> make_model(const ModelSpec& spec, const kernels::Path& path) {
  auto model = std::make_unique<Model>(spec, path);
  model->allocate();
  model->initialize(RandomKey(1));
  at::manual_seed(1);
  for (const Parameter& parameter : model->weights().all()) {
    if (parameter.shape.size() == 1) parameter.value.add_(at::randn(parameter.shape).to(path.device), 0.1);
  }
  for (const Parameter& alpha : model->alphas().all()) alpha.value.copy_(at::randn(alpha.shape));
  return model;
}

inline ModelDescription with_exits(ModelDescription description, bool separate = false) {
  add_exits(*description.mutable_spec(), description.architecture(), separate);
  return description;
}

inline StoredModel make_stored(const ModelDescription& description, const kernels::Path& path) {
  std::vector<std::string> words(kVocabulary - kFirstTextToken);
  std::ranges::generate(words, [number = 0]() mutable { return std::to_string(number++); });
  return {{description, {DataSettings::WORDS, DataSettings::WORDS, "", words}}, make_model(description.spec(), path)};
}

inline Tokens random_tokens(int64_t length, RandomKey key, int64_t vocabulary = kVocabulary) {
  Tokens tokens(length);
  for (int64_t i = 0; i < length; ++i) {
    tokens[i] = kFirstTextToken + static_cast<Token>(key.fold(i).below(vocabulary - kFirstTextToken));
  }
  return tokens;
}

inline Pairs random_pairs(int64_t count, int64_t longest, RandomKey key = {}, int64_t vocabulary = kVocabulary) {
  Pairs pairs;
  for (int64_t i = 0; i < 2 * count; ++i) {
    (i % 2 == 0 ? pairs.source : pairs.target)
        .append(random_tokens(1 + key.fold(i).below(longest), key.fold(i), vocabulary));
  }
  return pairs;
}

inline Indices all_of(const Pairs& pairs) {
  Indices indices(pairs.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

inline Batch whole_batch(const Pairs& pairs, const at::Device& device = at::kCPU) {
  return make_batch(pairs, all_of(pairs), device);
}

// [batch, time, vocabulary], from the full pass.
inline Tensor logits_of(const Model& model, const Batch& batch) {
  return model.output_layer().forward(model.forward(batch, {}).value, model.path().full());
}

inline std::vector<Tokens> best_tokens(const std::vector<Hypotheses>& translations) {
  std::vector<Tokens> best(translations.size());
  std::ranges::transform(translations, best.begin(), [](const Hypotheses& ranked) { return ranked.front().tokens; });
  return best;
}

struct Gradients {
  Tensor weights;
  Tensor alpha;
};

// What `backward` adds to the gradients, with both sets being trained.
inline Gradients gradients_from(Model& model, const std::function<void()>& backward) {
  for (ParameterSet* set : {&model.weights(), &model.alphas()}) {
    set->set_trainable(true);
    set->gradients().zero_();
  }
  backward();
  return {model.weights().gradients().clone(), model.alphas().gradients().clone()};
}

}  // namespace revdarts
