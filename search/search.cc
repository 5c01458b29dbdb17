#include "search/search.h"

#include <ATen/TensorOperators.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "search/bilevel.h"
#include "search/narrowing.h"
#include "search/sampling.h"
#include "support/text_format.h"
#include "training/loss.h"
#include "training/ranks.h"
#include "training/schedule.h"

namespace revdarts {
namespace {

constexpr const char* kState = "training/search";

// What both methods share.
class Search : public Trainee {
 public:
  Search(const Run& run, const SearchSettings& settings, const Costs& costs)
      : run_(&run),
        settings_(settings),
        meter_(costs.meter),
        batches_(split_for_search(*run.corpus, settings, run.key)),
        state_(first_state(space(), costs.table)) {
    update_leaders(state_, supernet(), 0);
  }

  int64_t batches_per_epoch() const override { return batches_.weights.batches_per_epoch(); }

  void validated(int64_t steps_done, double /*loss*/, Json& metrics) override {
    if (steps_done == settings_.training().steps()) {
      state_ = ranks::from_first<SearchState>([&] {
        confirm_budget(space(), state_, meter_, steps_done);
        return state_;
      });
    }
    for (const auto& node : state_.node())
      metrics["weights"][node.name()] = supernet().mixtures().at(node.name()).weights();
  }

  void save(Hdf5Writer& checkpoint) const override { checkpoint.put_text(kState, to_text(state_)); }

  void restore(const Hdf5Reader& checkpoint) override {
    state_ = read_search_state(checkpoint, space());
    if (planned_steps(checkpoint) != settings_.training().steps()) reopen(supernet(), state_);
  }

 protected:
  const Architecture& space() const { return run_->card.description.architecture(); }
  Model& supernet() const { return *run_->model; }

  Batch batch(BatchSequence& batches, int64_t step) const {
    return make_batch(batches.pairs(), batches.at(step), supernet().path().device);
  }

  Probe probe_at(int64_t step) {
    return [this, step] {
      const int64_t count = std::clamp<int64_t>(settings_.probe_tokens() / tokens_at_once(settings_.training()), 1,
                                                batches_.probes.batches_per_epoch());
      double sum = 0;
      for (int64_t i = 0; i < count; ++i) sum += evaluation_loss(supernet(), batch(batches_.probes, step + i));
      return sum;
    };
  }

  const Run* run_;
  SearchSettings settings_;
  CostMeter meter_;
  SearchBatches batches_;
  SearchState state_;
};

class DartsSearch final : public Search {
 public:
  using Search::Search;

  StepReport step(int64_t step) override {
    BilevelOptimizer::Penalty penalty;
    if (budget_binds(state_)) {
      penalty = [this] { return relative_expected_cost(supernet(), state_) * settings_.budget_pressure(); };
    }
    const StepReport report =
        optimizer_.step(step, batch(batches_.weights, step), batch(batches_.alpha, step), penalty);
    narrow(supernet(), state_, settings_, step + 1, probe_at(step));
    return report;
  }

  void save(Hdf5Writer& checkpoint) const override {
    Search::save(checkpoint);
    optimizer_.save(checkpoint);
  }

  void restore(const Hdf5Reader& checkpoint) override {
    Search::restore(checkpoint);
    optimizer_.restore(checkpoint);
  }

 private:
  BilevelOptimizer optimizer_{supernet(), settings_, run_->key.fold("dropout"), run_->distillation};
};

class SamplingSearch final : public Search {
 public:
  using Search::Search;

  StepReport step(int64_t step) override {
    const TrainingSettings& training = settings_.training();
    const RandomKey key = run_->key.fold("sampling").fold(step);
    keep_path(supernet(), state_, draw(space(), state_.costs(), key.fold("path")));
    const StepReport report = learner_.update(batch(batches_.weights, step), learning_rate(training, step), key);
    // A few samples before each validation give it, and an export from a running search, a path worth having.
    const bool last = step + 1 == training.steps();
    if (last || (step + 1) % validation_interval(training, batches_per_epoch()) == 0) {
      const int samples = last ? settings_.samples() : 1 + (settings_.samples() / 50);
      keep_best_path(supernet(), space(), state_, samples, key.fold("samples"), step + 1, probe_at(step));
    }
    return report;
  }

  void save(Hdf5Writer& checkpoint) const override {
    Search::save(checkpoint);
    learner_.save(checkpoint);
  }

  void restore(const Hdf5Reader& checkpoint) override {
    Search::restore(checkpoint);
    learner_.restore(checkpoint);
  }

 private:
  Learner learner_{supernet(), settings_.training(), run_->distillation};
};

ModelSettings supernet_settings(ModelSettings model, const SearchSettings& settings) {
  if (settings.width() > 0) model.set_width(settings.width());
  return model;
}

}  // namespace

void check_searchable(const Architecture& space, const ModelSettings& model, const SearchSettings& settings) {
  const int block = std::max(space.encoder().layer_size(), space.decoder().layer_size());
  if (settings.layers() < block) {
    throw UsageError(
        "a supernet of {0} layers cannot hold the space's block of {1}. Use --layers {1} or more, or "
        "--set space.block_layers={0}",
        settings.layers(), block);
  }
  if (choices_in(space).empty()) {
    throw UsageError("the space has one candidate in every node, so there is nothing to search. Retrain it instead");
  }
  check_size(space, supernet_settings(model, settings), {settings.layers(), settings.layers()});
}

ModelSpec supernet_of(const Architecture& space, const ModelSettings& model, const SearchSettings& settings,
                      int64_t vocabulary_size) {
  ModelSpec spec =
      unroll(space, supernet_settings(model, settings), {settings.layers(), settings.layers()}, vocabulary_size);
  if (settings.families()) group_into_families(spec);
  return spec;
}

SearchBatches split_for_search(const Corpus& corpus, const SearchSettings& settings, RandomKey key) {
  Indices order = corpus.usable(corpus.train);
  const int64_t pairs = std::ssize(order);
  if (pairs < 2) {
    throw Error("a search needs at least 2 training {}, one for the weights and one for alpha",
                corpus.is_text() ? "windows" : "pairs");
  }
  shuffle(order, key.fold("split"));
  const auto border =
      order.begin() +
      std::clamp<int64_t>(std::llround(settings.weight_share() * static_cast<double>(pairs)), 1, pairs - 1);
  const int64_t tokens = settings.training().batch_tokens();
  return {{corpus.train, {order.begin(), border}, tokens, key.fold("weight batches")},
          {corpus.train, {border, order.end()}, tokens, key.fold("alpha batches")},
          {corpus.train, {border, order.end()}, tokens_at_once(settings.training()), key.fold("probes")}};
}

Outcome search(const Run& run, const SearchSettings& settings, const Costs& costs, const StopRequest& stop) {
  if (settings.method() == SearchSettings::SAMPLING) {
    SamplingSearch trainee(run, settings, costs);
    return train(run, trainee, stop);
  }
  DartsSearch trainee(run, settings, costs);
  return train(run, trainee, stop);
}

SearchState read_search_state(const Hdf5Reader& checkpoint, const Architecture& space) {
  const auto state = parse_text<SearchState>(checkpoint.get_text(kState), checkpoint.name());
  const auto fits = [&](const SearchState::Node& node, NodePlace place) {
    const int size = node_at(space, place).op_size();
    return node.name() == place.name() && node.weight_size() == size && node.leader() >= 0 && node.leader() < size;
  };
  if (!std::ranges::equal(state.node(), choices_in(space), fits)) {
    throw Error("{} is damaged: the state of its search does not fit its space", checkpoint.name());
  }
  return state;
}

}  // namespace revdarts
