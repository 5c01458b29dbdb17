#include "experiments/commands/commands.h"

namespace revdarts {
namespace {

void run_prepare(const Arguments& arguments) {
  prepare_corpus(corpus_request(arguments, arguments.config()), arguments.get("out"));
}

}  // namespace

std::vector<Flag> corpus_flags() {
  return {
      {"train", "SRC [TGT]",
       "Training text, plain or gzipped: one sentence to a line, or one file for a language model"},
      {"valid", "SRC [TGT]", "Validation text; without it some training text is held out"},
      {"test", "SRC [TGT]", "Test text"},
      {"encoding", "NAME [NAME]", "Of all the text, or of the sources and of the targets; UTF-8 by default"},
      {"units", "bpe|characters|words", "How all text is cut into tokens", {"data.source_units", "data.target_units"}},
      {"source-units", "bpe|characters|words", "", {"data.source_units"}},
      {"target-units", "bpe|characters|words", "", {"data.target_units"}},
      {"vocabulary-size", "N", "", {"data.vocabulary_size"}},
      {"max-length", "N", "", {"data.max_length"}},
      {"vocabulary-from", "MODEL", "Reuse the vocabulary of this model or run, to fine-tune or evaluate it"}};
}

CorpusRequest corpus_request(const Arguments& arguments, const Config& config) {
  const auto text = [&](const char* flag) { return TextFiles(arguments.all(flag).begin(), arguments.all(flag).end()); };
  CorpusRequest request{.train = text("train"),
                        .settings = config.data(),
                        .encodings = arguments.encodings(),
                        .threads = kernels::use_threads(config.compute())};
  if (arguments.has("valid")) request.valid = text("valid");
  if (arguments.has("test")) request.test = text("test");
  if (const auto model = arguments.optional_path("vocabulary-from")) {
    request.vocabulary = Vocabulary::load(Hdf5Reader(find_model(*model), kModelFormat));
  }
  return request;
}

Command prepare_command() {
  std::vector<Flag> flags = corpus_flags();
  flags.push_back({"out", "FILE", "The corpus file to make"});
  return {.name = "prepare",
          .summary = "Turn parallel text, or one text for a language model, into a corpus file",
          .example = "revdarts prepare --train train.en train.de --valid val.en val.de --out corpus.h5",
          .flags = flags,
          .run = run_prepare};
}

}  // namespace revdarts
