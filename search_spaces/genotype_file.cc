#include "search_spaces/genotype_file.h"

#include <google/protobuf/util/json_util.h>

#include <regex>

#include "search_spaces/drawing.h"
#include "search_spaces/space.h"
#include "support/atomic_file.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/line_reader.h"
#include "support/settings.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

std::string ending_of(const std::filesystem::path& path) { return lowercase(path.extension().string()); }

void check_budget(Budget& budget, const std::filesystem::path& path) {
  try {
    check_ranges(budget);
  } catch (const UsageError& error) {
    throw UsageError("{}: budget.{}", path.string(), error.what());
  }
  make_explicit(budget);
}

}  // namespace

Architecture load_genotype(const std::filesystem::path& path, const Catalogue& catalogue) {
  return parse_genotype(read_text(path), path, catalogue);
}

Architecture parse_genotype(const std::string& text, const std::filesystem::path& path, const Catalogue& catalogue) {
  Architecture genotype;
  TextLocations locations;
  if (ending_of(path) != ".json") {
    parse_text(text, path.string(), genotype, &locations);
  } else if (const auto status = google::protobuf::util::JsonStringToMessage(text, &genotype); !status.ok()) {
    throw UsageError("{}: {}", path.string(), std::string(status.message()));
  }
  validate_genotype(genotype, catalogue, path.string(), &locations);
  if (genotype.has_budget()) check_budget(*genotype.mutable_budget(), path);
  make_explicit(genotype);
  if (is_language_model(genotype)) genotype.clear_encoder();
  return genotype;
}

void save_genotype(const Architecture& genotype, const std::filesystem::path& path) {
  const std::string ending = ending_of(path);
  if (ending == ".txtpb") return write_text(path, genotype_text(genotype));
  if (ending == ".json") return write_text(path, genotype_json(genotype));
  if (ending == ".dot") return write_text(path, draw_dot(genotype));
  if (ending == ".svg") return write_text(path, draw_svg(genotype));
  throw UsageError("cannot tell the form of {} from its name. End it in .txtpb, .json, .dot or .svg", path.string());
}

std::string genotype_text(const Architecture& genotype) {
  return std::regex_replace(to_text(genotype), std::regex(R"(node \{\s+(op: "[^"]*")\s+\})"), "node { $1 }");
}

std::string genotype_json(const Architecture& genotype) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  std::string json;
  if (const auto status = google::protobuf::util::MessageToJsonString(genotype, &json, options); !status.ok()) {
    throw Error("cannot write the genotype as JSON: {}", std::string(status.message()));
  }
  return json;
}

std::string genotype_checksum(const Architecture& genotype) {
  return Checksum().add(genotype.SerializeAsString()).hex();
}

}  // namespace revdarts
