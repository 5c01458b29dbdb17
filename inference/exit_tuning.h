#pragma once

#include <vector>

#include "supernet/model_file.h"

namespace revdarts {

// For each rule, the lowest threshold that a bisection finds to cost at most `max_loss` BLEU on these pairs. They are
// sorted by the multiplications that a token then takes, the fewest first; running every layer is among them.
std::vector<Halting> tune_halting(const ModelCard& card, const Model& model, const Pairs& pairs, double max_loss,
                                  int beam);

}  // namespace revdarts
