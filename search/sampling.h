#pragma once

#include <cstdint>

#include "search/selection.h"

namespace revdarts {

// The selection of uniform single-path sampling (Guo et al. 2020). It measures the leaders' path and `samples` random
// ones with the supernet's weights. The best becomes the leaders', and is left running.
void keep_best_path(Model& supernet, const Architecture& space, SearchState& state, int samples, RandomKey key,
                    int64_t steps_done, const Probe& probe);

}  // namespace revdarts
