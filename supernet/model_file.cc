#include "supernet/model_file.h"

#include "data/trimming.h"
#include "search_spaces/validation.h"
#include "supernet/operations/registry.h"
#include "supernet/spec.h"
#include "supernet/weight_coding.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/machine.h"
#include "support/text_format.h"

namespace revdarts {
namespace {

// No setting allows more. With these, no product of sizes overflows.
constexpr int kWidest = 1 << 16;
constexpr int kWidestInside = 1 << 22;
constexpr int kLongest = 1 << 24;
constexpr int64_t kLargestDescription = 16 * kMebibyte;

bool within(double value, double least, double most) { return value >= least && value <= most; }

bool is_buildable(const ModelSpec::Node& node) {
  const auto is_family = [&](int family) { return within(family, 0, node.op_size() - 1); };
  return node.op_size() > 0 && within(node.heads(), 1, kWidest) && within(node.inner_width(), 1, kWidestInside) &&
         node.inner_width() % node.heads() == 0 && within(node.ffn_width(), 1, kWidestInside) &&
         (node.family().empty() ||
          (node.family_size() == node.op_size() && std::ranges::all_of(node.family(), is_family))) &&
         within(node.reach(), 0, kLongest) && within(node.scale(), 0, 1e6);
}

bool is_buildable(const ModelSpec& spec, const ModelSpec::Stack& stack) {
  return (spec.two_stream() ? stack.splits() == 2 : stack.splits() > 0 && spec.width() % stack.splits() == 0) &&
         std::ranges::all_of(stack.node(), [](const ModelSpec::Node& node) { return is_buildable(node); });
}

bool long_parts_fit(const ModelSpec& spec) {
  const auto is_factor = [](int factor) { return within(factor, 2, 1 << 14) && factor % 2 == 0; };
  const ModelSpec::Hashing& hashing = spec.hashing();
  const ModelSpec::Axial& axial = spec.axial();
  return within(spec.chunk(), 1, kLongest) && within(spec.ffn_chunk(), 1, kLongest) &&
         within(hashing.rounds(), 1, 64) && hashing.bucket_factor_size() <= 2 &&
         std::ranges::all_of(hashing.bucket_factor(), is_factor) &&
         (!spec.has_axial() ||
          (within(axial.rows(), 1, kLongest) && within(axial.columns(), 1, kLongest) && spec.embedding() > 1));
}

bool is_buildable(const ModelSpec& spec) {
  const bool storage_fits = std::ranges::all_of(spec.storage(), [](const ModelSpec::Storage& of) {
    return (of.bits() == 32 || of.bits() == 8 || of.bits() == 4) && within(of.sparsity(), 0, 1);
  });
  const auto& exits = spec.exits().after();
  const bool exits_fit = exits.empty() || (spec.has_encoder() && exits[0] > 0 && std::ranges::is_sorted(exits) &&
                                           *exits.rbegin() < spec.decoder().node_size());
  return within(spec.width(), 1, kWidest) && within(spec.embedding(), 1, kWidest) && within(spec.rank(), 0, kWidest) &&
         long_parts_fit(spec) && storage_fits && exits_fit &&
         (!spec.has_encoder() || is_buildable(spec, spec.encoder())) && is_buildable(spec, spec.decoder());
}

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
  if (!is_buildable(spec) || spec.vocabulary_size() != card.vocabulary.size() || description.step() < 0 ||
      !within(description.length_ratio(), 0, kLongest) || !within(description.training_length(), 0, 2 * kLongest)) {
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
