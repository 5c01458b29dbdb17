#include "training/history.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "search_spaces/space.h"

namespace revdarts {

std::vector<Json> read_history(const std::filesystem::path& metrics) {
  std::vector<Json> lines;
  std::ifstream file(metrics);
  for (std::string text; std::getline(file, text);) {
    Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (line.is_object() && line["step"].is_number() && line["seconds"].is_number()) lines.push_back(std::move(line));
  }
  return lines;
}

CandidateNames candidate_names(const Architecture& space) {
  CandidateNames names;
  for (const NodePlace place : choices_in(space)) {
    const auto& candidates = node_at(space, place).op();
    names[place.name()] = {candidates.begin(), candidates.end()};
  }
  return names;
}

}  // namespace revdarts
