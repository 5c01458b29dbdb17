#include "experiments/resources.h"

#include <filesystem>

namespace revdarts {
namespace {

const std::map<std::filesystem::path, std::string_view>& all() {
  using std::string_view_literals::operator""sv;
  static const std::map<std::filesystem::path, std::string_view> files = {
#include "experiments/resources.inc"
  };
  return files;
}

}  // namespace

std::string_view resource(const std::string& name) { return all().at(name); }

std::map<std::string, std::string> resources_in(const std::string& folder) {
  std::map<std::string, std::string> found;
  for (const auto& [path, text] : all()) {
    if (path.parent_path() == folder) found.emplace(path.stem(), text);
  }
  return found;
}

}  // namespace revdarts
