#pragma once

#include <filesystem>
#include <optional>

#include "data/corpus.h"
#include "data/parallel_text.h"

namespace revdarts {

struct CorpusRequest {
  ParallelText train;
  std::optional<ParallelText> valid;  // held out from `train` if absent
  std::optional<ParallelText> test;
  std::optional<Vocabulary> vocabulary;  // learned from `train` if absent
  DataSettings settings;
  int threads = 1;
};

// Makes the corpus file at `path`. If it is there already, from the same text and settings, it is only loaded;
// any other file there is refused.
Corpus prepare_corpus(const CorpusRequest& request, const std::filesystem::path& path);

}  // namespace revdarts
