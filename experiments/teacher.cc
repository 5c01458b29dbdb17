#include "experiments/teacher.h"

#include "experiments/stages.h"
#include "retrain/sequence_distillation.h"
#include "supernet/suitability.h"
#include "training/run_folder.h"

namespace revdarts {

Teacher::Teacher(const std::filesystem::path& path, const Corpus& corpus, const Config& config)
    : file_(find_model(path)), config_(config) {
  const StoredModel stored = load({});
  const std::string name = fmt::format("the teacher {}", path.string());
  check_trained(stored, name);
  check_task(stored.card.description.architecture(), name, corpus);
  if (stored.card.vocabulary.checksum() != corpus.vocabulary.checksum()) {
    throw Error("{} has another vocabulary than the student. Prepare the student's corpus with --vocabulary-from {}",
                name, path.string());
  }
  if (corpus.is_text() && config.distillation().sequences()) {
    throw UsageError("distillation.sequences needs sources to translate, and a language model has none");
  }
  checksum_ = model_checksum(*stored.model);
  // Its weights, and their packed copy.
  bytes_ = 2 * stored.model->weights().count() * int64_t{sizeof(float)};
}

StoredModel Teacher::load(const kernels::Path& path) const { return StoredModel::load({file_, kModelFormat}, path); }

std::optional<Corpus> Teacher::translate(const Corpus& corpus, const std::filesystem::path& folder,
                                         const StopRequest& stop) const {
  return distil_sequences(load(kernels::inference_path(config_.compute())), corpus, config_.distillation().beam(),
                          folder / "distilled.h5", stop);
}

bool watches_teacher(const DistillationSettings& settings) {
  return settings.logits() > 0 || settings.hidden() > 0 || settings.attention() > 0;
}

}  // namespace revdarts
