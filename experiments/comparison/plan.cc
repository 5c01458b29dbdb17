#include "experiments/comparison/plan.h"

#include <algorithm>
#include <regex>
#include <set>

#include "experiments/config.h"
#include "experiments/genotypes.h"
#include "experiments/stages.h"
#include "retrain/sizing.h"
#include "support/checksum.h"
#include "support/settings.h"

namespace revdarts {
namespace {

using Variant = std::vector<Assignment>;

std::vector<Variant> all_variants(const std::vector<std::vector<Assignment>>& axes) {
  std::vector<Variant> variants(1);
  for (const auto& axis : axes) {
    for (const Variant& shorter : std::exchange(variants, {})) {
      for (const Assignment& assignment : axis) variants.emplace_back(shorter).push_back(assignment);
    }
  }
  return variants;
}

std::string describe(const Variant& variant) {
  std::string text;
  for (const auto& [path, value] : variant) text += fmt::format("{}{}={}", text.empty() ? "" : " ", path, value);
  return text;
}

Config with(Config config, const std::vector<Assignment>& assignments) {
  for (const auto& [path, value] : assignments) set_path(config, path, value);
  check_config(config);
  return config;
}

// Only a variant that is about the size changes it. Any other is an ablation at equal size.
int64_t body_size(const ComparisonRequest& request, Variant variant, const Corpus& corpus) {
  std::erase_if(variant,
                [](const Assignment& one) { return one.path != "model.width" && one.path != "retrain.parameters"; });
  const Config config = with(with(request.config, request.own_settings.front()), variant);
  const std::string& first = request.genotypes.front();
  const int64_t vocabulary = corpus.vocabulary.size();
  if (config.retrain().parameters() > 0)
    return config.retrain().parameters() - (vocabulary * config.model().embedding());
  const bool varies = first == kFreshSearch || first == "random";
  return body_parameters(varies ? typical_model(config, vocabulary) : plan_retraining(config, corpus, first).spec);
}

Architecture space_for_random(const std::vector<std::string>& genotypes, const Config& config) {
  const auto searched = std::ranges::find_if_not(genotypes, is_baseline);
  return searched == genotypes.end() || *searched == kFreshSearch ? space_of(config) : space_behind(*searched, config);
}

}  // namespace

std::string Arm::folder_name() const {
  constexpr size_t kLongest = 100;
  if (std::regex_match(label(), std::regex("[a-z]{1,20}"))) return label();
  const std::string tail = label().substr(label().size() - std::min(label().size(), kLongest));
  std::string plain = std::regex_replace(tail, std::regex("[^A-Za-z0-9_.=]+"), "-");
  plain.erase(0, plain.find_first_not_of(".-="));
  return fmt::format("{}-{:.8}", plain, Checksum().add(label()).hex());
}

std::vector<Arm> plan_arms(const ComparisonRequest& request, const Corpus& corpus) {
  for (const std::string& name : request.genotypes) {
    if (name != kFreshSearch) find_genotype(name, request.config);
  }
  std::vector<Arm> arms;
  std::set<std::string> labels;
  for (const Variant& variant : all_variants(request.axes)) {
    const int64_t size = body_size(request, variant, corpus);
    for (size_t i = 0; i < request.genotypes.size(); ++i) {
      Arm arm{request.genotypes[i], describe(variant), with(with(request.config, request.own_settings[i]), variant),
              size};
      if (arm.genotype == "random") {
        arm.space = space_for_random(request.genotypes, arm.config);
        arm.costs = tabulate_costs(arm.space, cost_meter(arm.config, corpus.vocabulary.size()));
      }
      if (!labels.insert(arm.label()).second) throw UsageError("\"{}\" is in the comparison twice", arm.label());
      arms.push_back(std::move(arm));
    }
  }
  return arms;
}

}  // namespace revdarts
