#include "retrain/compression/methods.h"

#include <algorithm>

#include "retrain/compression/pruning.h"
#include "retrain/compression/size_budget.h"
#include "retrain/compression/surgery.h"
#include "search_spaces/space.h"
#include "supernet/spec.h"

namespace revdarts {
namespace {

void change_layers(Draft& draft, const CompressSettings& settings, RandomKey key) {
  for (const bool decoder : stacks_in(draft.spec())) {
    const int layers = decoder && settings.decoder_layers() > 0 ? settings.decoder_layers() : settings.layers();
    const RandomKey own = key.fold(stack_name(decoder));
    if (layers > 0) keep_layers(draft, decoder, layers, settings.random_blocks() ? std::optional(own) : std::nullopt);
  }
  if (settings.share()) {
    const auto repeats = [&](bool decoder) {
      const Layers layers(draft.description(), decoder);
      return layers.count() > layers.per_block();
    };
    if (std::ranges::none_of(stacks_in(draft.spec()), repeats))
      throw UsageError("the model repeats no block, so it has nothing to share");
    share_blocks(draft);
  }
  if (settings.local_layers() > 0 && localize_attention(draft, settings.local_layers(), settings.reach()) == 0) {
    throw UsageError("the model has no self_attention in its lowest {} layers to make local", settings.local_layers());
  }
}

void set_bits(Draft& draft, const CompressSettings& settings) {
  for (auto& [name, weight] : draft.weights()) {
    const int bits = is_table(name) && settings.embedding_bits() > 0 ? settings.embedding_bits() : settings.bits();
    if (bits > 0) weight.bits = bits;
  }
}

}  // namespace

void check_compression(const CompressSettings& settings) {
  for (const int bits : {settings.bits(), settings.embedding_bits()}) {
    if (bits != 0 && bits != 4 && bits != 8 && bits != 32)
      throw UsageError("a weight has 32, 8 or 4 bits, not {}", bits);
  }
}

bool changes_structure(const CompressSettings& settings) {
  const PruningSettings& prune = settings.prune();
  return std::max({prune.weights(), prune.heads(), prune.channels(), prune.nodes()}) > 0 || settings.share() ||
         std::max({settings.layers(), settings.decoder_layers(), settings.rank(), settings.vocabulary_size(),
                   settings.local_layers()}) > 0;
}

bool apply_methods(Draft& draft, const CompressSettings& settings, const Corpus& corpus, const kernels::Path& path,
                   RandomKey key) {
  const bool may_tune = settings.tune() != CompressSettings::NEVER;
  const PruningSettings& prune = settings.prune();
  const Probe probe(corpus, corpus.train, settings.probe_tokens(), path, key.fold("probe"));
  change_layers(draft, settings, key.fold("blocks"));
  if (settings.rank() > 0) lower_rank(draft, settings.rank(), corpus);
  prune_nodes(draft, prune.nodes(), probe);
  if (prune.heads() > 0) prune_units(draft, Units::kHeads, prune.heads(), probe);
  if (prune.channels() > 0) prune_units(draft, Units::kChannels, prune.channels(), probe);
  if (prune.weights() > 0) prune_weights(draft, prune, probe, /*at_once=*/!may_tune);
  set_bits(draft, settings);
  bool needs_tuning = changes_structure(settings) || settings.tune() == CompressSettings::ALWAYS;
  if (settings.target_bytes() > 0) {
    const Probe validation(corpus, corpus.valid, settings.probe_tokens(), path, key.fold("probe"));
    needs_tuning |= fit_to_size(draft, settings.target_bytes(), corpus, validation);
  }
  return may_tune && needs_tuning;
}

}  // namespace revdarts
