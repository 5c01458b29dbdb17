#include "supernet/suitability.h"

#include "data/trimming.h"
#include "search_spaces/space.h"

namespace revdarts {

void check_task(const Architecture& architecture, std::string_view name, const Corpus& corpus) {
  if (is_language_model(architecture) == corpus.is_text()) return;
  throw UsageError("{} {}", name,
                   corpus.is_text() ? "has an encoder, but the corpus is a language model's one text"
                                    : "has no encoder, but the corpus is parallel text");
}

void check_trained(const StoredModel& stored, const std::string& name) {
  if (!stored.model->mixtures().empty()) throw Error("{} is a supernet. Export its genotype, and retrain that", name);
}

void check_vocabulary(const ModelCard& card, const std::string& name, const Vocabulary& vocabulary) {
  if (card.vocabulary.checksum() == vocabulary.checksum()) return;
  throw Error("{0} has another vocabulary than the corpus. Prepare the corpus with --vocabulary-from {0}", name);
}

Corpus corpus_for(const ModelCard& card, const std::string& name, Corpus corpus) {
  check_task(card.description.architecture(), name, corpus);
  if (card.vocabulary.is_trimmed_from(corpus.vocabulary)) return respell(std::move(corpus), card.vocabulary);
  check_vocabulary(card, name, corpus.vocabulary);
  return corpus;
}

}  // namespace revdarts
