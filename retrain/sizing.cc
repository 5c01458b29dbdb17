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

int64_t body_parameters(const ModelSpec& spec) {
  return count_parameters(spec) - (int64_t{spec.vocabulary_size()} * spec.embedding());
}

ModelSettings fit_body(int64_t parameters, const Architecture& genotype, ModelSettings settings, Depth depth,
                       int64_t vocabulary_size) {
  // A language model of full convolutions has no hidden width to scale, but no heads to hold its width to a multiple.
  auto size_with = [&, probe = settings](double inner_ratio) mutable {
    probe.set_width(width_multiple(genotype, probe.heads()));
    probe.set_inner_ratio(inner_ratio);
    return count_parameters(unroll(genotype, probe, depth, vocabulary_size));
  };
  if (size_with(1) == size_with(2)) settings.set_heads(1);
  const int64_t table = vocabulary_size * settings.embedding();
  const int nearest = width_for(parameters + table, genotype, settings, depth, vocabulary_size);
  const int multiple = width_multiple(genotype, settings.heads());
  // The mildest change first: in hundredths of the hidden widths, by turns up and down. A genotype of full convolutions
  // has little but its cross-attention to scale, and may need much.
  for (int change = 0; change <= 300; change = change > 0 ? -change : 1 - change) {
    if (change < -75) continue;
    for (const int width : {nearest, std::max(multiple, nearest - multiple), nearest + multiple}) {
      ModelSettings scaled = settings;
      scaled.set_width(width);
      scaled.set_ffn_ratio(settings.ffn_ratio() * (100 + change) / 100);
      scaled.set_inner_ratio(settings.inner_ratio() * (100 + change) / 100);
      const int64_t miss = body_parameters(unroll(genotype, scaled, depth, vocabulary_size)) - parameters;
      if (static_cast<double>(std::abs(miss)) <= kSizeTolerance * static_cast<double>(parameters)) return scaled;
    }
  }
  throw UsageError(
      "no width gives this genotype {} parameters beside its embedding table, within {:.1f}%: widths are multiples of "
      "{}. Ask for a larger size, or use fewer heads",
      parameters, 100 * kSizeTolerance, multiple);
}

}  // namespace revdarts
