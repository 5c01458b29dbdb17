#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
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
  std::array<std::string, 2> encodings = {"UTF-8", "UTF-8"};  // of the first and of the second files
  int threads = 1;
};

// Makes the corpus file at `path`. One that is there already, from the same text and settings, is kept; any other
// file there is refused.
void prepare_corpus(const CorpusRequest& request, const std::filesystem::path& path);

}  // namespace revdarts
