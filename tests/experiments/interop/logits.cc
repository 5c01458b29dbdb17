// revdarts_logits MODEL: prints a batch of random tokens, and the model's logits for it at each exit, as JSON.

#include <iostream>
#include <nlohmann/json.hpp>

#include "supernet/model_file.h"
#include "training/run_folder.h"

namespace revdarts {
namespace {

using nlohmann::json;

template <typename T>
json flat(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  return {{"shape", dense.sizes().vec()},
          {"values", std::vector(dense.const_data_ptr<T>(), dense.const_data_ptr<T>() + dense.numel())}};
}

Sentences random_sentences(const std::vector<int>& lengths, int64_t vocabulary, RandomKey key) {
  Sentences sentences;
  for (const int length : lengths) {
    Tokens tokens(length);
    for (int t = 0; t < length; ++t)
      tokens[t] = kFirstTextToken + static_cast<Token>(key.fold(length).fold(t).below(vocabulary - kFirstTextToken));
    sentences.append(tokens);
  }
  return sentences;
}

json logits_of(const std::filesystem::path& path) {
  const auto [card, model] = StoredModel::load({find_model(path), kModelFormat}, {.tuned = true});
  const Pairs pairs{random_sentences({13, 1, 6}, card.vocabulary.size(), RandomKey(1)),
                    random_sentences({4, 14, 9}, card.vocabulary.size(), RandomKey(2))};
  const Batch batch = make_batch(pairs, std::vector<int64_t>{0, 1, 2}, at::kCPU);
  json found = {{"source", flat<int64_t>(batch.source.tokens)}, {"target", flat<int64_t>(batch.target_input)}};
  Pass pass;
  for (int exit = 0; exit < model->exits().count(); ++exit) {
    pass.plan.decoder.states.emplace(model->exits().end(exit), [&, exit](const Tensor& stream) {
      const Tensor hidden = model->read_exit(stream, exit).value;
      found["logits"].push_back(flat<float>(model->output_layer(exit).forward(hidden, model->path().full())));
      return Tensor();
    });
  }
  model->forward(batch, pass);
  return found;
}

}  // namespace
}  // namespace revdarts

int main(int count, char** words) try {
  if (count != 2) return 2;
  std::cout << revdarts::logits_of(words[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
