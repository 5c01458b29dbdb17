#include "search/search.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "search/bilevel.h"
#include "search/selection.h"
#include "search_spaces/space.h"
#include "support/text_format.h"

namespace revdarts {
namespace {

constexpr const char* kLeaders = "training/leaders";

class Search final : public Trainee {
 public:
  Search(const Run& run, const SearchSettings& settings)
      : run_(&run),
        batches_(split_for_search(*run.corpus, settings, run.key)),
        optimizer_(*run.model, settings, run.key.fold("dropout")) {
    update_leaders(leaders_, now(), 0);
  }

  int64_t batches_per_epoch() const override { return batches_.weights.batches_per_epoch(); }

  StepReport step(int64_t step) override {
    const auto batch = [&](BatchSequence& batches) {
      return make_batch(batches.pairs(), batches.at(step), run_->model->path().device);
    };
    const StepReport report = optimizer_.step(step, batch(batches_.weights), batch(batches_.alpha));
    update_leaders(leaders_, now(), step + 1);
    return report;
  }

  void validated(int64_t /*steps_done*/, double /*loss*/, Json& metrics) override {
    for (const Standing& standing : now()) metrics["weights"][standing.node] = standing.weights;
  }

  void save(Hdf5Writer& checkpoint) const override {
    optimizer_.save(checkpoint);
    checkpoint.put_text(kLeaders, to_text(leaders_));
  }

  void restore(const Hdf5Reader& checkpoint) override {
    optimizer_.restore(checkpoint);
    leaders_ = read_leaders(checkpoint);
  }

 private:
  std::vector<Standing> now() const { return standings(run_->card.description.architecture(), *run_->model); }

  const Run* run_;
  SearchBatches batches_;
  BilevelOptimizer optimizer_;
  Leaders leaders_;
};

}  // namespace

void check_searchable(const Architecture& space, const ModelSettings& model, const SearchSettings& settings) {
  const int block = std::max(space.encoder().layer_size(), space.decoder().layer_size());
  if (settings.layers() < block) {
    throw UsageError(
        "a supernet of {0} layers cannot hold the space's block of {1}. Use --layers {1} or more, or "
        "--set space.block_layers={0}",
        settings.layers(), block);
  }
  if (std::ranges::none_of(places_in(space), [&](NodePlace place) { return node_at(space, place).op_size() > 1; })) {
    throw UsageError("the space has one candidate in every node, so there is nothing to search. Retrain it instead");
  }
  check_size(space, model, {settings.layers(), settings.layers()});
}

SearchBatches split_for_search(const Corpus& corpus, const SearchSettings& settings, RandomKey key) {
  Indices order = corpus.usable(corpus.train);
  const int64_t pairs = std::ssize(order);
  if (pairs < 2) throw Error("a search needs at least 2 training pairs, one for the weights and one for alpha");
  shuffle(order, key.fold("split"));
  const auto border =
      order.begin() +
      std::clamp<int64_t>(std::llround(settings.weight_share() * static_cast<double>(pairs)), 1, pairs - 1);
  const int64_t tokens = settings.training().batch_tokens();
  return {{corpus.train, {order.begin(), border}, tokens, key.fold("weight batches")},
          {corpus.train, {border, order.end()}, tokens, key.fold("alpha batches")}};
}

Outcome search(const Run& run, const SearchSettings& settings, const StopRequest& stop) {
  Search trainee(run, settings);
  return train(run, trainee, stop);
}

Leaders read_leaders(const Hdf5Reader& checkpoint) {
  return parse_text<Leaders>(checkpoint.get_text(kLeaders), checkpoint.name());
}

}  // namespace revdarts
