#include "supernet/model_file.h"

#include "search_spaces/validation.h"
#include "supernet/limits.h"
#include "supernet/operations/registry.h"
#include "supernet/spec.h"
#include "supernet/weight_coding.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/machine.h"
#include "support/text_format.h"

namespace revdarts {
namespace {

constexpr int64_t kLargestDescription = 16 * kMebibyte;

// The file may be whole, and from a later release or a program with operations of its own.
void check_operations(const ModelSpec& spec, const std::string& file) {
  const Catalogue known = operation_catalogue();
  for (const bool decoder : stacks_in(spec)) {
    for (const ModelSpec::Node& node : stack_of(spec, decoder).node()) {
      for (const std::string& name : node.op()) {
        if (std::ranges::count(known, name, &OperationInfo::name) > 0) continue;
        throw Error("{} uses the operation \"{}\", which this revdarts does not have", file, name);
      }
    }
  }
}

// Before anything is allocated: the file may be from anyone.
void check(const ModelCard& card, int64_t file_bytes) {
  const ModelDescription& description = card.description;
  const ModelSpec& spec = description.spec();
  if (!is_within_limits(description) || spec.vocabulary_size() != card.vocabulary.size()) {
    throw Error("its sizes do not fit together");
  }
  validate_space(description.architecture(), operation_catalogue(), "its genotype");
  // Even a pruned weight takes a bit.
  if (count_parameters(spec) > 8 * file_bytes) throw Error("it describes more weights than it can hold");
}

}  // namespace

ModelCard ModelCard::load(const Hdf5Reader& file) {
  const std::string description = file.get_text("description");
  ModelCard card{.vocabulary = Vocabulary::load(file), .config = file.get_text("config")};
  blaming(file.name(), [&] {
    if (std::ssize(description) > kLargestDescription) throw Error("its description is too long");
    parse_text(description, "description", card.description);
  });
  check_operations(card.description.spec(), file.name());
  blaming(file.name(), [&] { check(card, file.bytes()); });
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
    blaming(file.name(), [&] { model.keep(name, {live.begin(), live.end()}); });
  }
  for (const ParameterSet* set : {&model.weights(), &model.alphas()}) {
    if (!std::isfinite(set->values().sum().item<double>()))
      throw Error("{} is damaged: a weight is not finite", file.name());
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

}  // namespace revdarts
