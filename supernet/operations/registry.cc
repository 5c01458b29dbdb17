#include "supernet/operations/registry.h"

#include <algorithm>
#include <cmath>
#include <regex>

#include "support/error.h"

namespace revdarts {
namespace {

struct Entry {
  OperationInfo info;
  OperationFactory factory;
};

Entry with_taps(const char* family, std::unique_ptr<Operation> (*make)(const Site&, int64_t), int64_t taps) {
  return {{.name = fmt::format("{}{}", family, taps), .family = family},
          [=](const Site& site) { return make(site, taps); }};
}

Entry ffn_scaled(const char* name, double scale) {
  return {{.name = name, .family = "ffn"}, [scale](Site site) {
            site.ffn_width = std::llround(std::ceil(scale * static_cast<double>(site.ffn_width)));
            return make_ffn(site);
          }};
}

std::vector<Entry>& entries() {
  static std::vector<Entry> all = {
      with_taps("conv", make_convolution, 3),
      with_taps("conv", make_convolution, 5),
      with_taps("conv", make_convolution, 7),
      with_taps("conv", make_convolution, 11),
      with_taps("dynconv", make_dynamic_convolution, 3),
      with_taps("dynconv", make_dynamic_convolution, 7),
      with_taps("dynconv", make_dynamic_convolution, 11),
      with_taps("dynconv", make_dynamic_convolution, 15),
      {{"self_attention"}, make_self_attention},
      {{"local_attention"}, make_local_attention},
      {{"relative_attention"}, make_relative_attention},
      {{"lsh_attention"}, make_lsh_attention},
      {{.name = "cross_attention", .reads_memory = true}, make_cross_attention},
      {{"lstm"}, make_lstm},
      {{"glu"}, make_glu},
      ffn_scaled("ffn", 1),
      ffn_scaled("ffn_half", 0.5),
      ffn_scaled("ffn_double", 2),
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
  throw Error("there is no operation \"{}\"", name);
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

std::string family_of(const std::string& name) {
  const std::string& family = get(name).info.family;
  return family.empty() ? name : family;
}

std::unique_ptr<Operation> make_operation(const std::string& name, const Site& site) { return get(name).factory(site); }

}  // namespace revdarts
