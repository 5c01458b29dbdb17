#pragma once

#include <vector>

#include "inference/settings.pb.h"
#include "supernet/model.h"

namespace revdarts {

// The best translation of each sentence, without marks. It has at least one token and at most the sentence's entry in
// `max_lengths`, and never a special token. A sentence's result does not depend on the others in the batch.
std::vector<Tokens> beam_search(const Model& model, const SourceBatch& source, const std::vector<int64_t>& max_lengths,
                                const DecodingSettings& settings);

}  // namespace revdarts
