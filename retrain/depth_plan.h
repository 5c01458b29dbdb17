#pragma once

#include <cstdint>

#include "retrain/settings.pb.h"
#include "supernet/context.h"
#include "supernet/model.pb.h"

// GPKD's shuffling and sub-layer skipping (Li et al. 2021), and layer dropout (Fan et al. 2020).
namespace revdarts {

// Node i of I, from 1, is skipped with chance p = skip * i / I. This gives each node of a new model the scale 1 - p.
void scale_for_skipping(ModelSpec& spec, const DepthSettings& settings);

// The plan of one step. Until skipping starts, nodes run as in inference; after that, one that is not skipped runs
// 1 / (1 - p) times as strong. So a node's mean result is the same throughout.
Plan plan_depth(const ModelDescription& description, const DepthSettings& settings, bool skips, RandomKey key);

}  // namespace revdarts
