#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "supernet/model_file.h"

namespace revdarts {

// What one part of a model costs. The parts are the embedding, each node, and the output layer.
struct PartCost {
  std::string name;
  std::string operation;
  int64_t heads = 0;  // these two are 0 where it has none to prune
  int64_t channels = 0;
  // Shared ones count where they are first used; exits and the stacks' last norms count with the output.
  int64_t parameters = 0;
  int64_t stored_bytes = 0;
  int64_t flops = 0;  // for a sentence of kProfiledTokens on each side; elementwise work is left out
};

constexpr int64_t kProfiledTokens = 30;
constexpr int64_t kProfiledSentences = 32;

// The model must not be a supernet.
std::vector<PartCost> part_costs(const StoredModel& stored);

// For the same parts: the median milliseconds that each takes to encode and decode a batch of such sentences.
std::vector<double> time_parts(const Model& model);

}  // namespace revdarts
