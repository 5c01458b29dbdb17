#include "supernet/operations/registry.h"

#include <algorithm>
#include <regex>

#include "support/error.h"

namespace revdarts {
namespace {

struct Entry {
  OperationInfo info;
  OperationFactory factory;
};

OperationFactory with_taps(std::unique_ptr<Operation> (*make)(const Site&, int64_t), int64_t taps) {
  return [=](const Site& site) { return make(site, taps); };
}

std::vector<Entry>& entries() {
  static std::vector<Entry> all = {
      {{"conv3"}, with_taps(make_convolution, 3)},
      {{"conv5"}, with_taps(make_convolution, 5)},
      {{"conv7"}, with_taps(make_convolution, 7)},
      {{"conv11"}, with_taps(make_convolution, 11)},
      {{"dynconv3"}, with_taps(make_dynamic_convolution, 3)},
      {{"dynconv7"}, with_taps(make_dynamic_convolution, 7)},
      {{"dynconv11"}, with_taps(make_dynamic_convolution, 11)},
      {{"dynconv15"}, with_taps(make_dynamic_convolution, 15)},
      {{"self_attention"}, make_self_attention},
      {{.name = "cross_attention", .reads_memory = true}, make_cross_attention},
      {{"glu"}, make_glu},
      {{"ffn"}, make_ffn},
      {{"zero"}, make_zero},
      {{"identity"}, make_identity},
  };
  return all;
}

const Entry* find(const std::string& name) {
  const auto found = std::ranges::find(entries(), name, [](const Entry& entry) { return entry.info.name; });
  return found == entries().end() ? nullptr : &*found;
}

const Entry& get(const std::string& name) {
  if (const Entry* entry = find(name)) return *entry;
  throw Error("the model uses the operation \"{}\", which this revdarts does not have", name);
}

}  // namespace

void register_operation(const OperationInfo& info, OperationFactory factory) {
  if (find(info.name) != nullptr || !std::regex_match(info.name, std::regex("[a-z][a-z0-9_]*"))) {
    throw Error("an operation needs a new name of lower-case letters, digits and underscores, not \"{}\"", info.name);
  }
  entries().push_back({info, std::move(factory)});
}

Catalogue operation_catalogue() {
  Catalogue catalogue;
  for (const Entry& entry : entries()) catalogue.push_back(entry.info);
  return catalogue;
}

bool reads_memory(const std::string& name) { return get(name).info.reads_memory; }

std::unique_ptr<Operation> make_operation(const std::string& name, const Site& site) { return get(name).factory(site); }

}  // namespace revdarts
