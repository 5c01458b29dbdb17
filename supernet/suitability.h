#pragma once

#include <string>
#include <string_view>

#include "data/corpus.h"
#include "supernet/model_file.h"

// Whether a model suits what it is given for. Each of these throws if not, and calls the model `name`.
namespace revdarts {

// Both must be for translation, or both for a language model.
void check_task(const Architecture& architecture, std::string_view name, const Corpus& corpus);

// It must not be a supernet.
void check_trained(const StoredModel& stored, const std::string& name);

void check_vocabulary(const ModelCard& card, const std::string& name, const Vocabulary& vocabulary);

// Checks the task and the vocabulary. If the model's was trimmed from the corpus's, it spells the corpus in that.
Corpus corpus_for(const ModelCard& card, const std::string& name, Corpus corpus);

}  // namespace revdarts
