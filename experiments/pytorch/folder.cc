#include "experiments/pytorch/folder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>
#include <regex>

#include "experiments/pytorch/network.h"
#include "experiments/pytorch/safetensors.h"
#include "experiments/resources.h"
#include "experiments/stages.h"
#include "supernet/suitability.h"
#include "support/atomic_file.h"
#include "support/error.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBetweenDefinitions = "\n\n\n";

// Drops each class and function that nothing after it names. The last, `load`, is what users call.
std::string without_unused(const std::string& source) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(source, kBetweenDefinitions)) parts.emplace_back(part.begin(), part.end());
  std::string kept = parts.back();
  for (const std::string& part : parts | std::views::reverse | std::views::drop(1)) {
    std::smatch defined;
    if (std::regex_search(part, defined, std::regex(R"(^(?:class|def) (\w+))")) &&
        !std::regex_search(kept, std::regex(fmt::format(R"([^\w.]{}[()\]])", defined.str(1)))))
      continue;
    kept = fmt::format("{}{}{}", part, kBetweenDefinitions, kept);
  }
  return kept;
}

std::string module_with(const std::string& definition) {
  const std::string_view whole = resource("pytorch/files/model.py");
  return without_unused(fmt::format("{}{}{}", whole.substr(0, whole.find("# `revdarts export` writes")), definition,
                                    whole.substr(whole.rfind(kBetweenDefinitions))));
}

std::string vocabulary_json(const Vocabulary& vocabulary) {
  nlohmann::ordered_json stored;
  stored["units"] = {{"source", DataSettings::Units_Name(vocabulary.units(Side::kSource))},
                     {"target", DataSettings::Units_Name(vocabulary.units(Side::kTarget))}};
  for (Token token = 0; token < vocabulary.size(); ++token) stored["tokens"].push_back(vocabulary.text_of(token));
  return stored.dump(1) + '\n';
}

bool holds(const fs::path& file, const std::string& content) {
  std::ifstream stream(file, std::ios::binary);
  return std::equal(content.begin(), content.end(), std::istreambuf_iterator(stream), std::istreambuf_iterator<char>());
}

}  // namespace

void export_to_pytorch(const Hdf5Reader& model, const fs::path& folder) {
  const StoredModel stored = StoredModel::load(model, {});
  check_trained(stored, model.name());
  const PyTorchNetwork network = to_pytorch(stored);
  std::map<std::string, std::string> files = {{"model.py", module_with(network.definition)},
                                              {"vocabulary.json", vocabulary_json(stored.card.vocabulary)}};
  files["model.safetensors"] = to_safetensors(network.tensors);
  if (const std::string bpe = model.get_text("vocabulary/sentencepiece"); !bpe.empty())
    files["sentencepiece.model"] = bpe;
  for (const std::string name : {"vocabulary.py", stored.model->is_language_model() ? "generate.py" : "translate.py"})
    files[name] = resource("pytorch/files/" + name);

  // The user may have edited the module, or trained the weights further.
  for (const auto& [name, content] : files) {
    if (fs::exists(folder / name) && !holds(folder / name, content))
      throw UsageError("{} would be overwritten. Choose another --out, or delete it", (folder / name).string());
  }
  for (const auto& [name, content] : files) write_text(folder / name, content);
}

}  // namespace revdarts
