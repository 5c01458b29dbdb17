#pragma once

#include <cstdint>

#include "inference/settings.pb.h"
#include "supernet/model.h"

namespace revdarts {

// The tokens with which a language model continues the prompt. It has been trained on no more than `window` tokens at
// a time, so whenever that many are in view it starts again from the latest half of them.
Tokens generate(const Model& model, int64_t window, const Tokens& prompt, const GenerationSettings& settings,
                RandomKey key);

}  // namespace revdarts
