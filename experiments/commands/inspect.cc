#include <iostream>
#include <nlohmann/json.hpp>

#include "experiments/commands/commands.h"
#include "search/search.h"
#include "search/selection.h"
#include "search_spaces/genotype_file.h"
#include "search_spaces/space.h"
#include "supernet/operations/registry.h"

namespace revdarts {
namespace {

Json describe_corpus(const Corpus& corpus) {
  return {{"kind", "corpus"},
          {"pairs", corpus.train.size()},
          {"valid_pairs", corpus.valid.size()},
          {"test_pairs", corpus.test.size()},
          {"source_tokens", corpus.train.source.tokens.size()},
          {"target_tokens", corpus.train.target.tokens.size()},
          {"vocabulary", corpus.vocabulary.size()},
          {"source_units", DataSettings::Units_Name(corpus.vocabulary.units(Side::kSource))},
          {"target_units", DataSettings::Units_Name(corpus.vocabulary.units(Side::kTarget))},
          {"checksum", corpus.checksum()}};
}

void add_wiring(Json& facts, const Architecture& architecture) {
  facts["backbone"] = Architecture::Backbone_Name(architecture.backbone());
  facts["pooling"] = Architecture::Pooling_Name(architecture.pooling());
  facts["norm"] = Architecture::Norm_Name(architecture.norm());
}

Json fixed_nodes(const Architecture& genotype) {
  Json nodes = Json::array();
  for (const NodePlace place : places_in(genotype)) {
    nodes.push_back({{"node", place.name()}, {"op", node_at(genotype, place).op(0)}});
  }
  return nodes;
}

Json searched_nodes(const std::vector<Standing>& all, const Leaders& leaders) {
  Json nodes = Json::array();
  for (int i = 0; i < std::ssize(all); ++i) {
    const Standing& standing = all[i];
    Json weights;
    for (size_t k = 0; k < standing.candidates.size(); ++k) weights[standing.candidates[k]] = standing.weights[k];
    nodes.push_back({{"node", standing.node},
                     {"leader", standing.candidates[standing.leader]},
                     {"weight", standing.weights[standing.leader]},
                     {"margin", standing.margin},
                     {"last_changed", leaders.node().at(i).since_step()},
                     {"weights", weights}});
  }
  return nodes;
}

Json describe_genotype(const Architecture& genotype) {
  Json facts = {{"kind", "genotype"}, {"checksum", genotype_checksum(genotype)}};
  add_wiring(facts, genotype);
  facts["nodes"] = fixed_nodes(genotype);
  return facts;
}

Json describe_model(const Hdf5Reader& file) {
  const auto [card, model] = StoredModel::load(file, {});
  const ModelSpec& spec = card.description.spec();
  const Architecture& architecture = card.description.architecture();
  const bool searches = !model->mixtures().empty();
  Json facts = {{"kind", searches ? "search" : "model"}, {"file", file.name()}, {"step", card.description.step()}};
  if (is_checkpoint(file)) facts["planned_steps"] = planned_steps(file);
  facts.update({{"parameters", model->weights().count()},
                {"width", spec.width()},
                {"embedding", spec.embedding()},
                {"vocabulary", spec.vocabulary_size()},
                {"encoder_nodes", spec.encoder().node_size()},
                {"decoder_nodes", spec.decoder().node_size()},
                {"checksum", model_checksum(*model)}});
  add_wiring(facts, architecture);
  facts["nodes"] =
      searches ? searched_nodes(standings(architecture, *model), read_leaders(file)) : fixed_nodes(architecture);
  return facts;
}

Json describe(const std::filesystem::path& path) {
  const std::filesystem::path file = find_model(path);
  if (file.extension() != ".h5" && !is_hdf5(file)) return describe_genotype(load_genotype(file, operation_catalogue()));
  return Hdf5Reader(file).is(kCorpusFormat) ? describe_corpus(Corpus::load(file))
                                            : describe_model({file, kModelFormat});
}

std::string plain(const Json& value) {
  if (value.is_number_float()) return fmt::format("{:.3f}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void print_table(const Json& rows) {
  const auto print_row = [](const Json& row, bool header) {
    std::string line;
    for (const auto& [name, value] : row.items()) {
      if (!value.is_object()) line += fmt::format("{:<17}", header ? name : plain(value));
    }
    std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  };
  std::cout << '\n';
  print_row(rows.front(), /*header=*/true);
  for (const Json& row : rows) print_row(row, /*header=*/false);
}

void run_inspect(const Arguments& arguments) {
  const Json facts = describe(arguments.operand());
  if (arguments.has("json")) {
    std::cout << facts.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) << '\n';
    return;
  }
  for (const auto& [name, value] : facts.items()) {
    value.is_array() ? print_table(value) : void(std::cout << fmt::format("{:<17}{}\n", name, plain(value)));
  }
}

}  // namespace

Command inspect_command() {
  return {.name = "inspect",
          .summary = "Describe a corpus, genotype, run or model",
          .example = "revdarts inspect runs/search",
          .operand = "PATH",
          .flags = {{"json", "", "Print one line of JSON"}},
          .run = run_inspect};
}

}  // namespace revdarts
