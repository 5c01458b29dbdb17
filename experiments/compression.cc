#include "experiments/compression.h"

#include "data/trimming.h"
#include "experiments/config.h"
#include "experiments/run_stage.h"
#include "experiments/stages.h"
#include "inference/translate.h"
#include "retrain/compression/methods.h"
#include "retrain/compression/probe.h"
#include "retrain/compression/surgery.h"
#include "retrain/retrain.h"
#include "supernet/suitability.h"
#include "support/settings.h"
#include "support/text_format.h"
#include "training/ranks.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

// The latent weights, and their mask.
constexpr int kTuningCopies = kRetrainCopies + 2;

StoredModel load_trained(const fs::path& path) {
  StoredModel stored = StoredModel::load({find_model(path), kModelFormat}, {});
  check_trained(stored, path.string());
  return stored;
}

// It has the size that the model was built at, for `retrain --init`.
Config record_of(const Config& config, const StoredModel& source, const Teacher& teacher, const Corpus& corpus) {
  Config record;
  record.set_seed(config.seed());
  *record.mutable_compute() = config.compute();
  *record.mutable_distillation() = config.distillation();
  *record.mutable_compress() = config.compress();
  CompressSettings& settings = *record.mutable_compress();
  const int64_t batches = retraining_batches(corpus, settings.training(), {}).batches_per_epoch();
  settings.mutable_training()->set_steps(total_steps(settings.training(), batches));
  for (google::protobuf::Message* section : std::initializer_list<google::protobuf::Message*>{
           record.mutable_compute(), record.mutable_distillation(), &settings}) {
    make_explicit(*section);
  }

  const ModelDescription& description = source.card.description;
  const auto trained = parse_text<Config>(source.card.config, "the model's config");
  *record.mutable_model() = trained.model();
  *record.mutable_retrain()->mutable_exits() = trained.retrain().exits();
  overlay(*record.mutable_retrain()->mutable_exits(), config.retrain().exits());
  const auto layers = [&](bool decoder) {
    return settings.layers() > 0 ? settings.layers() : Layers(description, decoder).count();
  };
  RetrainSettings& retrain = *record.mutable_retrain();
  retrain.set_layers(layers(corpus.is_text()));
  retrain.set_decoder_layers(settings.decoder_layers() > 0 ? settings.decoder_layers() : layers(/*decoder=*/true));
  retrain.set_average(config.retrain().average());

  Config::Inputs& inputs = *record.mutable_inputs();
  inputs.set_command("compress");
  inputs.set_corpus(corpus.checksum());
  inputs.set_init(model_checksum(*source.model));
  inputs.set_teacher(teacher.checksum());
  return record;
}

class Compression {
 public:
  // `translations` is the folder that has or gets the teacher's.
  Compression(const Config& config, StoredModel source, Teacher teacher, const Corpus& corpus, fs::path translations)
      : record_(record_of(config, source, teacher, corpus)),
        source_(std::move(source)),
        teacher_(std::move(teacher)),
        corpus_(&corpus),
        translations_(std::move(translations)),
        key_(RandomKey(config.seed()).fold("compress")) {
    source_.card.config = to_text(record_);
    if (const int size = settings().vocabulary_size(); size > 0) kept_ = most_frequent_tokens(corpus, size);
  }

  Outcome run(const fs::path& out, const StopRequest& stop) const {
    // A new folder is made only once the settings have proved possible, so that a refusal leaves none in the way.
    std::optional<RunFolder> folder;
    if (fs::exists(out / "config.txtpb")) {
      folder.emplace(out, record_);
      if (fs::exists(folder->checkpoint())) return tune(draft_of(load_trained(folder->checkpoint())), *folder, stop);
      if (fs::exists(folder->model())) {
        log("compress: {} has finished already", out.string());
        return Outcome::kWasFinished;
      }
    }
    Draft draft = trimmed(source_);
    const bool tunes =
        apply_methods(draft, settings(), trimmed(*corpus_), kernels::inference_path(record_.compute()), key_);
    if (tunes) check_tuning(draft);
    if (!folder) folder.emplace(out, record_);
    if (tunes) return tune(draft, *folder, stop);
    const StoredModel result = draft.build({});
    apply_storage(result.model->weights());
    ranks::on_first([&] { save_model(folder->model(), result.card, *result.model); });
    return Outcome::kFinished;
  }

 private:
  const CompressSettings& settings() const { return record_.compress(); }

  Draft draft_of(StoredModel checkpoint) const {
    checkpoint.card.config = source_.card.config;
    return Draft(checkpoint);
  }

  Draft trimmed(const StoredModel& stored) const {
    Draft draft(stored);
    if (kept_.empty()) return draft;
    trim_vocabulary(draft, kept_);
    // Spelling may lengthen the targets more than the sources.
    if (!corpus_->is_text()) draft.set_length_ratio(length_ratio(trimmed(*corpus_).train));
    return draft;
  }

  Corpus trimmed(Corpus corpus) const {
    if (kept_.empty()) return corpus;
    const Vocabulary vocabulary = corpus.vocabulary.trimmed(kept_);
    return respell(std::move(corpus), vocabulary);
  }

  std::unique_ptr<Distillation> distillation(const Model& student, const ModelDescription& description) const {
    if (!watches_teacher(record_.distillation())) return nullptr;
    StoredModel teacher =
        kept_.empty() ? teacher_.load(student.path()) : trimmed(teacher_.load({})).build(student.path());
    return std::make_unique<Distillation>(std::move(teacher), student, description, record_.distillation(), key_);
  }

  void check_tuning(const Draft& draft) const {
    const Model model(draft.spec(), kernels::training_path(record_.compute()));
    check_memory(model, settings().training(), {.copies = kTuningCopies, .teacher_bytes = teacher_.bytes()}, *corpus_,
                 "compress.training");
    distillation(model, draft.description());
  }

  Outcome tune(const Draft& draft, const RunFolder& folder, const StopRequest& stop) const {
    std::optional<Corpus> targets =
        record_.distillation().sequences() ? teacher_.translate(*corpus_, translations_, stop) : *corpus_;
    if (!targets) return Outcome::kStopped;
    const Corpus corpus = trimmed(std::move(*targets));
    const StoredModel student = draft.build(kernels::training_path(record_.compute()));
    Model& model = *student.model;
    log("compress: tuning {} parameters; {}, {} threads", model.weights().count(), model.path().description(),
        kernels::use_threads(record_.compute()));
    const auto lessons = distillation(model, student.card.description);
    const Run run{"compress", &corpus, &folder, &model, student.card, settings().training(), key_, lessons.get()};
    return retrain(run, record_.retrain(), stop, settings().prune().by());
  }

  Config record_;
  StoredModel source_;
  Teacher teacher_;
  const Corpus* corpus_;
  fs::path translations_;
  RandomKey key_;
  Tokens kept_;  // empty unless the vocabulary is trimmed
};

}  // namespace

Outcome compress(const CompressionRequest& request, const Corpus& corpus, const fs::path& out,
                 const StopRequest& stop) {
  const Config config = fit_to_corpus(request.config, corpus);
  StoredModel source = load_trained(request.model);
  Teacher teacher(request.teacher, corpus, config);
  const fs::path student = out / "student";
  if (request.genotype) {
    const Stage stage =
        with_teacher(plan_retraining(request.config, corpus, *request.genotype), request.teacher, config, corpus);
    if (run_stage(stage, corpus, student, stop) == Outcome::kStopped) return Outcome::kStopped;
    source = load_trained(student);
  }
  return Compression(config, std::move(source), std::move(teacher), corpus, request.genotype ? student : out)
      .run(out, stop);
}

}  // namespace revdarts
