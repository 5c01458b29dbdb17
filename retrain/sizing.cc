#include "retrain/sizing.h"

#include <algorithm>
#include <ranges>

#include "supernet/model.h"
#include "support/error.h"

namespace revdarts {

Depth depth_of(const RetrainSettings& settings) {
  return {settings.layers(), settings.decoder_layers() > 0 ? settings.decoder_layers() : settings.layers()};
}

int width_for(int64_t parameters, const Architecture& genotype, ModelSettings settings, Depth depth,
              int64_t vocabulary_size) {
  constexpr int kWidest = 65536;
  const int multiple = width_multiple(genotype, settings.heads());
  const auto count = [&](int multiples) {
    settings.set_width(multiples * multiple);
    return count_parameters(unroll(genotype, settings, depth, vocabulary_size));
  };
  if (count(1) > parameters) {
    throw UsageError(
        "{} parameters were asked for, but the narrowest model has {}, of which the embedding table is {}. "
        "Ask for more, or lower model.embedding",
        parameters, count(1), vocabulary_size * settings.embedding());
  }
  const auto widths = std::views::iota(1, std::max(2, kWidest / multiple));
  const int below = *std::ranges::prev(std::ranges::upper_bound(widths, parameters, {}, count));
  return (count(below + 1) - parameters < parameters - count(below) ? below + 1 : below) * multiple;
}

}  // namespace revdarts
