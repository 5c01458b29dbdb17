#include "inference/translate.h"

#include <fmt/ranges.h>

#include <iostream>
#include <ranges>

#include "experiments/commands/commands.h"
#include "supernet/suitability.h"
#include "support/line_reader.h"

namespace revdarts {
namespace {

// Enough to sort into full batches; memory stays bounded however long the input is.
constexpr size_t kLinesAtOnce = 20000;
constexpr size_t kBytesAtOnce = size_t{4} << 20;

// Waits for one line, and takes those that have come with it.
std::vector<std::string> next_lines(LineReader& input) {
  // A writer that has sent several at once is likely only refilling the pipe.
  constexpr int kGraceMilliseconds = 5;
  std::vector<std::string> lines;
  for (size_t bytes = 0; auto line = input.next_sentence();) {
    bytes += line->size();
    lines.push_back(std::move(*line));
    if (lines.size() == kLinesAtOnce || bytes >= kBytesAtOnce ||
        !input.is_ready(lines.size() > 1 ? kGraceMilliseconds : 0))
      break;
  }
  return lines;
}

std::string exits_of(const Hypothesis& hypothesis, const Vocabulary& vocabulary) {
  std::vector<std::string> each;
  for (size_t i = 0; i < hypothesis.exits.size(); ++i) {
    const Token token = i < hypothesis.tokens.size() ? hypothesis.tokens[i] : kEnd;
    each.push_back(fmt::format("{}/{}", vocabulary.text_of(token), hypothesis.exits[i] + 1));
  }
  return fmt::format("{}", fmt::join(each, " "));
}

void refuse_overlong(const Translator& translator, const Sentences& sources, int64_t lines_before) {
  for (int64_t i = 0; i < sources.size(); ++i) {
    if (sources.length(i) <= translator.longest_source()) continue;
    throw Error("standard input:{}: this line has {} tokens, and the limit is {}. Put one sentence on each line",
                lines_before + i + 1, sources.length(i), translator.longest_source());
  }
}

// Says which of `count` lines something is true of, if any.
void warn_of(std::string_view what, int64_t count, int64_t lines_before, const std::function<bool(int64_t)>& is_true) {
  auto found = std::views::iota(int64_t{0}, count) | std::views::filter(is_true);
  if (found.empty()) return;
  const auto others = std::ranges::distance(found) - 1;
  log("translate: line {}{}: {}", lines_before + found.front() + 1,
      others > 0 ? fmt::format(" and {} more", others) : "", what);
}

void warn_of_losses(const Translator& translator, const ModelDescription& model, const Sentences& sources,
                    const std::vector<Hypotheses>& translations, int64_t lines_before) {
  warn_of("longer than any that the model was trained on, so it may leave parts out", sources.size(), lines_before,
          [&](int64_t i) { return sources.length(i) >= model.training_length(); });
  warn_of("the translation did not end, and was cut at its limit (decoding.max_length)", sources.size(), lines_before,
          [&](int64_t i) {
            return std::ssize(translations[i].front().tokens) >= translator.max_length(sources.length(i));
          });
}

void run_translate(const Arguments& arguments) {
  Config config = arguments.config();
  const int64_t nbest = arguments.count("nbest", 1, 1000);
  config.mutable_decoding()->set_beam(std::max(config.decoding().beam(), static_cast<int>(nbest)));
  const StoredModel stored = load_for_inference(arguments.operand(), config);
  if (stored.model->is_language_model()) {
    throw UsageError("{} is a language model. `revdarts generate` continues text with it", arguments.operand());
  }
  if (arguments.has("show-exits") && stored.model->exits().count() == 1) {
    throw UsageError("--show-exits needs a model with exits, and {} has none", arguments.operand());
  }
  const std::optional<Shortlist> shortlist = shortlist_of(arguments, stored);
  const Translator translator(stored.card, *stored.model, config.decoding(), shortlist ? &*shortlist : nullptr);
  LineReader input = LineReader::standard_input({arguments.encodings().front()});
  int64_t number = 0;
  for (std::vector<std::string> lines; !(lines = next_lines(input)).empty(); std::cout.flush()) {
    const Sentences sources = translator.encode(lines);
    refuse_overlong(translator, sources, number);
    const std::vector<Hypotheses> translations = translator.with_progress(sources);
    warn_of_losses(translator, stored.card.description, sources, translations, number);
    for (const Hypotheses& ranked : translations) {
      ++number;
      for (const Hypothesis& hypothesis : ranked | std::views::take(nbest)) {
        if (arguments.has("nbest")) std::cout << fmt::format("{}\t{:.4f}\t", number, hypothesis.score);
        std::cout << translator.text(hypothesis);
        if (arguments.has("show-exits")) std::cout << '\t' << exits_of(hypothesis, stored.card.vocabulary);
        std::cout << '\n';
      }
    }
  }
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

std::optional<Shortlist> shortlist_of(const Arguments& arguments, const StoredModel& stored) {
  if (!arguments.has("shortlist")) return std::nullopt;
  return Shortlist(corpus_for(stored.card, arguments.operand(), Corpus::load(arguments.get("shortlist"))));
}

std::vector<Flag> decoding_flags() {
  return {{"beam", "N", "", {"decoding.beam"}},
          {"length-penalty", "POWER", "", {"decoding.length_penalty"}},
          {"shortlist", "CORPUS",
           "Choose only among the tokens that this corpus's pairs suggest for a batch: faster, and a little worse"},
          {"exit",
           "RULE",
           "none, sequence, multinomial, geometric or confidence; by default the model's own",
           {"decoding.exit"}},
          {"exit-threshold", "P", "", {"decoding.exit_threshold"}},
          {"rounds", "N", "", {"decoding.rounds"}}};
}

Command translate_command() {
  std::vector<Flag> flags = decoding_flags();
  flags.insert(flags.end(),
               {{"encoding", "NAME", "Of standard input; UTF-8 by default. The output is always UTF-8"},
                {"nbest", "N", "Print so many translations of each line, as its number, a score and the text"},
                {"show-exits", "", "After a tab, print each token with the layer at which it left"}});
  return {.name = "translate",
          .summary = "Translate standard input, line for line",
          .example = "revdarts translate runs/model < test.en > test.hyp",
          .operand = "MODEL",
          .flags = flags,
          .run = run_translate};
}

}  // namespace revdarts
