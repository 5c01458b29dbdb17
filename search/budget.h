#pragma once

#include <cstdint>

#include "inference/settings.pb.h"
#include "search/state.pb.h"
#include "search_spaces/architecture.pb.h"
#include "supernet/model.h"

namespace revdarts {

// Tells what genotypes cost at the size, and in the unit, that their budget states.
struct CostMeter {
  int64_t vocabulary_size = 0;
  kernels::Path path;  // on which the model will translate
  DecodingSettings decoding;

  double cost(const Architecture& genotype) const;
};

// Empty for a space without a budget. Throws, with the smallest budget that can be met, if no genotype meets this one.
CostTable tabulate_costs(const Architecture& space, const CostMeter& meter);

// The expected cost under the supernet's weights (Cai et al. 2019), over the spread of the space's costs.
// Differentiable.
Tensor relative_expected_cost(const Model& supernet, const SearchState& state);

// Times do not quite add up. This times the leaders' genotype as a whole, and takes cheaper candidates until it
// meets its budget.
void confirm_budget(const Architecture& space, SearchState& state, const CostMeter& meter, int64_t step);

}  // namespace revdarts
