#pragma once

#include <cstdint>

#include "retrain/compression/probe.h"

namespace revdarts {

// The most that the draft's file takes, however its weights are trained from here.
int64_t file_bytes(const Draft& draft);

// Compresses each node and the embedding table as far as it takes for the file to fit. A part has three shapes (whole,
// half its units and none; or a half and a quarter of the table's rank) and several kinds of storage. The probe
// measures each shape and each storage alone, and parts then step down wherever a byte saved costs the least loss.
//
// Returns whether it did more than round to 8 bits. Throws, with the smallest size that can be met, if none fits.
bool fit_to_size(Draft& draft, int64_t bytes, const Corpus& corpus, const Probe& probe);

}  // namespace revdarts
