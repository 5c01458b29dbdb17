#include "inference/generate.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>

#include <algorithm>

#include "supernet/decoding.h"
#include "support/error.h"

namespace revdarts {
namespace {

// From the text tokens and the line break, which comes just before them.
Token choose(const Tensor& logits, const GenerationSettings& settings, RandomKey key) {
  const Tensor allowed = logits[0].slice(0, kEnd).to(at::kCPU, at::kDouble);
  if (allowed.isnan().any().item<bool>()) throw Error("the model gives scores that are not numbers");
  const int64_t size = allowed.size(0);
  const auto [scores, tokens] = allowed.topk(settings.top_k() > 0 ? std::min<int64_t>(settings.top_k(), size) : size);
  int64_t rank = 0;
  if (settings.temperature() > 0) {
    const Tensor bounds = ((scores - scores[0]) / settings.temperature()).softmax(0).cumsum(0).slice(0, 0, -1);
    rank = (bounds <= key.fraction()).sum().item<int64_t>();
  }
  return kEnd + tokens[rank].item<Token>();
}

// A decoder that has read some tokens, and its logits for the next.
class Reader {
 public:
  Reader(const Model& model, std::span<const Token> tokens) : model_(&model), decoding_(model, {}) {
    read(kBegin);
    for (const Token token : tokens) read(token);
  }

  void read(Token token) {
    logits_ = decoding_.logits(at::full({1}, token, model_->path().full().dtype(at::kLong)));
    ++positions_;
  }

  const Tensor& logits() const { return logits_; }
  int64_t positions() const { return positions_; }

 private:
  const Model* model_;
  Decoding decoding_;
  Tensor logits_;
  int64_t positions_ = 0;
};

}  // namespace

Tokens generate(const Model& model, int64_t window, const Tokens& prompt, const GenerationSettings& settings,
                RandomKey key) {
  Tokens text = prompt;
  Reader reader(model, std::span(text).last(std::min(std::ssize(text), window - 1)));
  for (int64_t i = 0; i < settings.length(); ++i) {
    if (i > 0 && reader.positions() < window) {
      reader.read(text.back());
    } else if (i > 0) {
      reader = Reader(model, std::span(text).last(window / 2));
    }
    text.push_back(choose(reader.logits(), settings, key.fold(i)));
  }
  return {text.begin() + std::ssize(prompt), text.end()};
}

}  // namespace revdarts
