#pragma once

#include <memory>
#include <numeric>
#include <string>

#include "data/batches.h"
#include "experiments/config.h"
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
