#include "inference/translate.h"

#include <iostream>

#include "experiments/commands/commands.h"
#include "support/line_reader.h"

namespace revdarts {
namespace {

// Enough lines to sort into full batches; memory stays bounded however long the input is.
constexpr size_t kLinesAtOnce = 20000;

void run_translate(const Arguments& arguments) {
  const Config config = arguments.config();
  const StoredModel stored = load_for_inference(arguments.operand(), config);
  if (stored.model->is_language_model()) {
    throw UsageError("{} is a language model. `revdarts generate` continues text with it", arguments.operand());
  }
  LineReader input = LineReader::standard_input();
  std::vector<std::string> lines;
  const auto flush = [&] {
    for (const std::string& line : translate(stored, std::exchange(lines, {}), config.decoding()))
      std::cout << line << '\n';
    std::cout.flush();
  };
  while (auto line = input.next()) {
    lines.push_back(std::move(*line));
    if (lines.size() == kLinesAtOnce) flush();
  }
  flush();
}

}  // namespace

StoredModel load_for_inference(const std::filesystem::path& path, const Config& config) {
  const Hdf5Reader file(find_model(path), kModelFormat);
  StoredModel stored = StoredModel::load(file, kernels::inference_path(config.compute()), config.decoding().rounds());
  if (is_checkpoint(file)) {
    log("using the {} in {}, at step {} of {}", stored.model->mixtures().empty() ? "checkpoint" : "supernet",
        file.name(), stored.card.description.step(), planned_steps(file));
  }
  return stored;
}

Command translate_command() {
  return {.name = "translate",
          .summary = "Translate standard input, line for line",
          .example = "revdarts translate runs/model < test.en > test.hyp",
          .operand = "MODEL",
          .flags = {{"beam", "N", "", {"decoding.beam"}}, {"rounds", "N", "", {"decoding.rounds"}}},
          .run = run_translate};
}

}  // namespace revdarts
