#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/corpus.h"
#include "experiments/config.pb.h"
#include "search/state.pb.h"

namespace revdarts {

// As a genotype, this stands for the result of a search of its own for each seed.
constexpr const char* kFreshSearch = "search";

struct Assignment {
  std::string path;
  std::string value;
};

struct ComparisonRequest {
  Config config;
  std::vector<std::string> genotypes;
  std::vector<std::vector<Assignment>> own_settings;  // of each genotype
  std::vector<std::vector<Assignment>> axes;          // of each, every variant takes one
};

// One row of a comparison: a genotype under one variant of the settings.
struct Arm {
  std::string genotype;
  std::string variant;  // "path=value ...", or empty
  Config config;
  int64_t body_parameters = 0;  // what its models are sized to
  // Of its random genotypes.
  Architecture space;
  CostTable costs;

  std::string label() const { return variant.empty() ? genotype : genotype + " " + variant; }
  // Safe as a folder's name, and different for different labels.
  std::string folder_name() const;
};

// Every genotype under every variant, all at the size of the first genotype or of `retrain.parameters`.
std::vector<Arm> plan_arms(const ComparisonRequest& request, const Corpus& corpus);

}  // namespace revdarts
