#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "search/settings.pb.h"
#include "supernet/model.h"

namespace revdarts {

// How the candidates of one node stand.
struct Standing {
  std::string node;
  std::vector<std::string> candidates;
  std::vector<double> weights;
  int leader = 0;
  double margin = 0;  // the leader's weight less the next one's
};

// For each node of `space` that has a choice, in order.
std::vector<Standing> standings(const Architecture& space, const Model& supernet);

// The genotype with each node's leader.
Architecture select_genotype(const Architecture& space, const Model& supernet);

// Notes the nodes whose leader has changed by this step.
void update_leaders(Leaders& leaders, const std::vector<Standing>& now, int64_t step);

}  // namespace revdarts
