#pragma once

#include "retrain/compression/probe.h"
#include "retrain/settings.pb.h"

// Each of these ranks its things across the whole model, so layers are cut unevenly.
namespace revdarts {

// One at a time, the node without which the loss is lowest. The last cross-attention stays.
void prune_nodes(Draft& draft, double share, const Probe& probe);

// The heads or channels on which the loss depends least. Every node keeps one.
void prune_units(Draft& draft, Units::Kind kind, double share, const Probe& probe);

// Gives each matrix its sparsity, by how much the loss depends on it. With `at_once` its least important weights are
// set to zero now; otherwise training does it.
void prune_weights(Draft& draft, const PruningSettings& settings, const Probe& probe, bool at_once);

}  // namespace revdarts
