#pragma once

#include <cstdint>

#include "retrain/settings.pb.h"
#include "supernet/spec.h"

namespace revdarts {

Depth depth_of(const RetrainSettings& settings);

// The valid width at which the genotype comes nearest to `parameters`. Throws if even the narrowest has more.
int width_for(int64_t parameters, const Architecture& genotype, ModelSettings settings, Depth depth,
              int64_t vocabulary_size);

// Parameters beside the embedding table.
int64_t body_parameters(const ModelSpec& spec);

// Models of "equal size" are each this near to one count of body parameters, and so within 5% of each other.
constexpr double kSizeTolerance = 0.024;

// The settings with the nearest width. Valid widths are far apart, so if that is not near enough, the hidden widths of
// FFNs, attention and dynamic convolutions are scaled too. Throws if nothing comes within the tolerance.
ModelSettings fit_body(int64_t parameters, const Architecture& genotype, ModelSettings settings, Depth depth,
                       int64_t vocabulary_size);

}  // namespace revdarts
