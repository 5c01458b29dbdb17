#include "inference/generate.h"

#include <iostream>

#include "data/running_text.h"
#include "experiments/commands/commands.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

// As the model saw its text. A last space stays, since it tells a model of characters that a word has ended.
std::string read_prompt(const Arguments& arguments) {
  if (const auto file = arguments.optional_path("prompt-file")) {
    if (arguments.has("prompt")) throw UsageError("give --prompt or --prompt-file, not both");
    std::string text = read_running_text(*file, arguments.encodings().front());
    if (!text.empty()) text.pop_back();
    return text;
  }
  const std::string typed = arguments.has("prompt") ? arguments.get("prompt") : "";
  if (!is_utf8(typed)) throw UsageError("--prompt is not UTF-8");
  const std::string text = normalize_lines(typed);
  return typed.ends_with(' ') && !text.empty() && !text.ends_with('\n') ? text + ' ' : text;
}

void run_generate(const Arguments& arguments) {
  const Config config = arguments.config();
  std::string prompt = read_prompt(arguments);
  const auto [card, model] = load_for_inference(arguments.operand(), config);
  if (!model->is_language_model()) {
    throw UsageError("{} is a translation model. Use `revdarts translate`", arguments.operand());
  }
  // Other tokens bring their own space.
  if (card.vocabulary.units(Side::kTarget) != DataSettings::CHARACTERS && prompt.ends_with(' ')) prompt.pop_back();
  Tokens tokens = encode_running_text(card.vocabulary, prompt);
  // The prompt is printed as it was given, though the vocabulary may not be able to spell it.
  const size_t spelled = decode_running_text(card.vocabulary, tokens).size();
  std::ranges::copy(generate(*model, card.description.training_length(), tokens, config.generation(),
                             RandomKey(config.seed()).fold("generate")),
                    std::back_inserter(tokens));
  std::cout << prompt << decode_running_text(card.vocabulary, tokens).substr(spelled) << '\n';
}

}  // namespace

Command generate_command() {
  return {.name = "generate",
          .summary = "Continue a prompt with a language model",
          .example = "revdarts generate runs/model --prompt 'In the beginning' --length 500 --seed 7",
          .operand = "MODEL",
          .flags = {{"prompt", "TEXT", "The text to continue; none by default"},
                    {"prompt-file", "FILE", "The same from a file, without its last line break"},
                    {"encoding", "NAME", "Of that file; UTF-8 by default"},
                    {"length", "N", "", {"generation.length"}},
                    {"temperature", "T", "", {"generation.temperature"}},
                    {"top-k", "K", "", {"generation.top_k"}},
                    {"rounds", "N", "", {"decoding.rounds"}}},
          .run = run_generate};
}

}  // namespace revdarts
