#pragma once

#include <cstdint>

#include "supernet/parameters.h"

// Weights in a model file, each in as few bytes as its bits and sparsity allow. docs/files.md has the layout.
namespace revdarts {

// A matrix of fewer than 32 bits is rounded to them.
void write_weights(Hdf5Writer& file, const ParameterSet& weights);
void read_weights(const Hdf5Reader& file, const ParameterSet& weights);

// The most that it takes, once it is pruned to its sparsity.
int64_t stored_bytes(const Parameter& parameter);

}  // namespace revdarts
