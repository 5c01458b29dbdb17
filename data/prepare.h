#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "data/corpus.h"

namespace revdarts {

// A source and its translation, or the one text of a language model.
using TextFiles = std::vector<std::filesystem::path>;

struct CorpusRequest {
  TextFiles train;
  TextFiles valid;  // held out from `train` if empty
  TextFiles test;
  std::optional<Vocabulary> vocabulary;  // learned from `train` if absent
  DataSettings settings;
  int threads = 1;
};

// Makes the corpus file at `path`. If it is there already, from the same text and settings, it is only loaded;
// any other file there is refused.
Corpus prepare_corpus(const CorpusRequest& request, const std::filesystem::path& path);

}  // namespace revdarts
