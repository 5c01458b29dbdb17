#include "supernet/model_file.h"

#include "data/trimming.h"
#include "supernet/spec.h"
#include "supernet/weight_coding.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/text_format.h"

namespace revdarts {
namespace {

bool is_buildable(const ModelSpec& spec, int64_t vocabulary_size) {
  const auto stack_fits = [&](const ModelSpec::Stack& stack) {
    return (spec.two_stream() ? stack.splits() == 2 : stack.splits() > 0 && spec.width() % stack.splits() == 0) &&
           std::ranges::all_of(stack.node(), [](const ModelSpec::Node& node) {
             const auto is_family = [&](int family) { return family >= 0 && family < node.op_size(); };
             return node.op_size() > 0 && node.heads() > 0 && node.inner_width() % node.heads() == 0 &&
                    (node.family().empty() || std::ranges::count_if(node.family(), is_family) == node.op_size()) &&
                    node.family_size() <= node.op_size() && node.reach() >= 0;
           });
  };
  const auto is_factor = [](int factor) { return factor > 0 && factor % 2 == 0; };
  const bool long_parts_fit = spec.chunk() > 0 && spec.ffn_chunk() > 0 && spec.hashing().rounds() > 0 &&
                              std::ranges::all_of(spec.hashing().bucket_factor(), is_factor) &&
                              (!spec.has_axial() || (spec.axial().rows() > 0 && spec.axial().columns() > 0));
  const bool storage_fits =
      spec.rank() >= 0 && std::ranges::all_of(spec.storage(), [](const ModelSpec::Storage& of) {
        return (of.bits() == 32 || of.bits() == 8 || of.bits() == 4) && of.sparsity() >= 0 && of.sparsity() <= 1;
      });
  const auto& exits = spec.exits().after();
  const bool exits_fit = exits.empty() || (spec.has_encoder() && exits[0] > 0 && std::ranges::is_sorted(exits) &&
                                           *exits.rbegin() < spec.decoder().node_size());
  return long_parts_fit && storage_fits && exits_fit && spec.vocabulary_size() == vocabulary_size && spec.width() > 0 &&
         spec.embedding() > 0 && (!spec.has_encoder() || stack_fits(spec.encoder())) && stack_fits(spec.decoder());
}

}  // namespace

ModelCard ModelCard::load(const Hdf5Reader& file) {
  ModelCard card{parse_text<ModelDescription>(file.get_text("description"), file.name()), Vocabulary::load(file),
                 file.get_text("config")};
  if (!is_buildable(card.description.spec(), card.vocabulary.size())) {
    throw Error("{} is damaged: its sizes do not fit together", file.name());
  }
  return card;
}

StoredModel StoredModel::load(const Hdf5Reader& file, const kernels::Path& path, int rounds) {
  StoredModel stored{ModelCard::load(file)};
  stored.model = std::make_unique<Model>(for_inference(stored.card.description.spec(), rounds), path);
  stored.model->allocate();
  read_tensors(file, *stored.model);
  return stored;
}

void write_model(Hdf5Writer& file, const ModelCard& card, const Model& model) {
  file.put_text("description", to_text(card.description));
  file.put_text("config", card.config);
  card.vocabulary.save(file);
  write_weights(file, model.weights());
  model.alphas().save(file, "alpha", model.alphas().values());
  for (const auto& [name, mixture] : model.mixtures()) {
    file.put("live/" + name, std::vector<uint8_t>(mixture.live().begin(), mixture.live().end()));
  }
}

void save_model(const std::filesystem::path& path, const ModelCard& card, const Model& model) {
  write_hdf5(path, kModelFormat, [&](Hdf5Writer& file) { write_model(file, card, model); });
}

void read_tensors(const Hdf5Reader& file, Model& model) {
  read_weights(file, model.weights());
  model.alphas().load(file, "alpha", model.alphas().values());
  for (const auto& [name, mixture] : model.mixtures()) {
    const auto live = file.get<uint8_t>("live/" + name);
    model.keep(name, {live.begin(), live.end()});
  }
}

std::string model_checksum(const Model& model) {
  std::map<std::string, Tensor> by_name;
  for (const ParameterSet* set : {&model.weights(), &model.alphas()}) {
    const Tensor whole = set->values().to(at::kCPU, at::kFloat);
    for (const Parameter& parameter : set->all()) by_name[parameter.name] = ParameterSet::part(whole, parameter);
  }
  Checksum checksum;
  for (const auto& [name, floats] : by_name) {
    checksum.add(name).add(std::as_bytes(std::span(floats.const_data_ptr<float>(), floats.numel())));
  }
  return checksum.hex();
}

void check_vocabulary(const ModelCard& card, const std::string& model_name, const Vocabulary& vocabulary) {
  if (card.vocabulary.checksum() == vocabulary.checksum()) return;
  throw Error("{0} has another vocabulary than the corpus. Prepare the corpus with --vocabulary-from {0}", model_name);
}

Corpus corpus_for(const ModelCard& card, const std::string& model_name, Corpus corpus) {
  if (card.vocabulary.is_trimmed_from(corpus.vocabulary)) return respell(std::move(corpus), card.vocabulary);
  check_vocabulary(card, model_name, corpus.vocabulary);
  return corpus;
}

}  // namespace revdarts
