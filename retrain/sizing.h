#pragma once

#include <cstdint>

#include "retrain/settings.pb.h"
#include "supernet/spec.h"

namespace revdarts {

Depth depth_of(const RetrainSettings& settings);

// The valid width at which the genotype comes nearest to `parameters`. Throws if even the narrowest has more.
int width_for(int64_t parameters, const Architecture& genotype, ModelSettings settings, Depth depth,
              int64_t vocabulary_size);

}  // namespace revdarts
