#include <iostream>
#include <nlohmann/json.hpp>

#include "experiments/commands/commands.h"
#include "experiments/genotypes.h"
#include "inference/latency.h"
#include "inference/profile.h"
#include "search/search.h"
#include "search_spaces/genotype_file.h"
#include "search_spaces/space.h"

namespace revdarts {
namespace {

Json describe_corpus(const Corpus& corpus) {
  return {{"kind", "corpus"},
          {"task", corpus.is_text() ? "language model" : "translation"},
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
  facts["positions"] = Architecture::Positions_Name(architecture.positions());
  const Limit& limit = architecture.budget().limit();
  if (limit.has_parameters()) facts["max_parameters"] = limit.parameters();
  if (limit.has_milliseconds()) facts["max_latency_ms"] = limit.milliseconds();
}

Json fixed_nodes(const Architecture& genotype) {
  Json nodes = Json::array();
  for (const NodePlace place : places_in(genotype)) {
    nodes.push_back({{"node", place.name()}, {"op", node_at(genotype, place).op(0)}});
  }
  return nodes;
}

Json searched_nodes(const Architecture& space, const SearchState& state) {
  Json nodes = Json::array();
  for (const NodePlace place : choices_in(space)) {
    const SearchState::Node& node = state.node(static_cast<int>(nodes.size()));
    const auto& candidates = node_at(space, place).op();
    Json weights;
    for (int k = 0; k < candidates.size(); ++k) weights[candidates[k]] = node.weight(k);
    nodes.push_back({{"node", node.name()},
                     {"leader", candidates[node.leader()]},
                     {"weight", node.weight(node.leader())},
                     {"margin", node.margin()},
                     {"last_changed", node.since_step()},
                     {"fixed", node.fixed()},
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

Json parts_of(const StoredModel& stored) {
  Json parts = Json::array();
  for (const PartCost& part : part_costs(stored)) {
    parts.push_back({{"part", part.name},
                     {"op", part.operation},
                     {"heads", part.heads},
                     {"channels", part.channels},
                     {"parameters", part.parameters},
                     {"bytes", part.stored_bytes},
                     {"flops", part.flops}});
  }
  return parts;
}

Json describe_model(const Hdf5Reader& file) {
  const StoredModel stored = StoredModel::load(file, {});
  const auto& [card, model] = stored;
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
      searches ? searched_nodes(architecture, read_search_state(file, architecture)) : fixed_nodes(architecture);
  if (!searches) facts["parts"] = parts_of(stored);
  for (const Halting& tuned : card.description.halting()) {
    facts["halting"].push_back({{"rule", Halting::Rule_Name(tuned.rule())},
                                {"threshold", tuned.threshold()},
                                {"mean_exit", tuned.mean_exit()},
                                {"valid_bleu", tuned.bleu()}});
  }
  return facts;
}

Json describe(const std::filesystem::path& path) {
  const std::filesystem::path file = find_model(path);
  if (is_genotype_text(file)) return describe_genotype(read_genotype(file));
  return Hdf5Reader(file).is(kCorpusFormat) ? describe_corpus(Corpus::load(file))
                                            : describe_model({file, kModelFormat});
}

std::string plain(const Json& value) {
  if (value.is_number_float()) return fmt::format("{:.3f}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void print_table(const Json& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& [name, first] : rows.front().items()) {
    if (first.is_object()) continue;
    std::vector cells{name};
    for (const Json& row : rows) cells.push_back(plain(row[name]));
    const size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (size_t i = 0; i < lines.size(); ++i) {
      lines[i] +=
          first.is_number() ? fmt::format("{:>{}}  ", cells[i], width) : fmt::format("{:<{}}  ", cells[i], width);
    }
  }
  std::cout << '\n';
  for (std::string& line : lines) std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
}

void add_times(Json& facts, const Arguments& arguments) {
  if (!facts.contains("parts"))
    throw UsageError("--profile times a trained model, and {} is a {}", arguments.operand(), plain(facts["kind"]));
  const std::vector<double> times = time_parts(*load_for_inference(arguments.operand(), arguments.config()).model);
  for (size_t i = 0; i < times.size(); ++i) facts["parts"][i]["milliseconds"] = times[i];
}

double measure_latency(const Arguments& arguments) {
  const Config config = arguments.config();
  const StoredModel stored = load_for_inference(arguments.operand(), config);
  Limit limit = stored.card.description.architecture().budget().limit();
  limit.MergeFrom(config.search().budget());
  return latency_milliseconds(*stored.model, {limit.sentence_tokens(), config.decoding()});
}

void run_inspect(const Arguments& arguments) {
  Json facts = arguments.has("latency") ? Json{{"latency_ms", measure_latency(arguments)}} : Json::object();
  facts.update(describe(arguments.operand()));
  if (arguments.has("profile")) add_times(facts, arguments);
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
          .flags = {{"json", "", "Print one line of JSON"},
                    {"profile", "", "Time each part of a model"},
                    {"latency", "", "Time a model on one sentence, as --max-latency does"}},
          .run = run_inspect};
}

}  // namespace revdarts
