#pragma once

#include <cstdint>
#include <map>

#include "supernet/parameters.h"

namespace revdarts {

// Starts the ranks' sum of a set's gradients part by part, each part once, if the set is being trained.
// `ranks::finish_sums` waits for them.
class GradientSum {
 public:
  explicit GradientSum(const ParameterSet& set) : set_(&set) {}

  void start(Extent part);
  void start_rest();

 private:
  const ParameterSet* set_;
  std::map<int64_t, int64_t> started_;  // from each begin to its end
};

}  // namespace revdarts
