#pragma once

#include "supernet/model.pb.h"

namespace revdarts {

// Whether its sizes are ones that settings could have given, and fit each other. Only then is it safe to build.
bool is_within_limits(const ModelDescription& description);

}  // namespace revdarts
