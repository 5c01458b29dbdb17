#pragma once

#include "retrain/compression/draft.h"
#include "retrain/settings.pb.h"

namespace revdarts {

// Throws for settings that no model could follow.
void check_compression(const CompressSettings& settings);

// Whether they ask for anything that loses more than rounding does, beside a size to meet.
bool changes_structure(const CompressSettings& settings);

// Applies every method that the settings ask for, but for trimming, which the corpus must go through too. Returns
// whether the result is to be trained. If not, it is pruned already.
bool apply_methods(Draft& draft, const CompressSettings& settings, const Corpus& corpus, const kernels::Path& path,
                   RandomKey key);

}  // namespace revdarts
