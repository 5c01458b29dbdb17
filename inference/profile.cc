#include "inference/profile.h"

#include <algorithm>
#include <set>

#include "search_spaces/space.h"
#include "supernet/decoding.h"
#include "supernet/spec.h"
#include "supernet/weight_coding.h"
#include "support/progress.h"

namespace revdarts {
namespace {

// Deals a model's parameters out to its parts.
class Ledger {
 public:
  explicit Ledger(const Model& model) : weights_(&model.weights()) {}

  // Each matrix under the prefix is applied to so many tokens.
  void charge(PartCost& part, const std::string& prefix, int64_t tokens) {
    for (const Parameter& parameter : weights_->all()) {
      if (!parameter.name.starts_with(prefix)) continue;
      if (parameter.shape.size() == 2) part.flops += 2 * tokens * parameter.size();
      if (!counted_.insert(&parameter).second) continue;
      part.parameters += parameter.size();
      part.stored_bytes += stored_bytes(parameter);
    }
  }

 private:
  const ParameterSet* weights_;
  std::set<const Parameter*> counted_;
};

std::vector<double> time_once(const Model& model, const SourceBatch& source) {
  std::vector<double> milliseconds;
  Stopwatch clock;
  const auto book = [&](size_t part, const Tensor& result) {
    result.flatten()[0].item();  // waits for a GPU
    milliseconds[part] += 1000 * std::exchange(clock, {}).seconds();
    return Tensor();
  };
  StackPlan plan;
  if (!model.is_language_model()) {
    plan.states.emplace(0, std::bind_front(book, 0));
    for (size_t done = 1; done <= model.stack(/*decoder=*/false).nodes().size(); ++done)
      plan.states.emplace(done, std::bind_front(book, done));
  }
  const int last = model.exits().last();
  const size_t first = std::max<size_t>(1, plan.states.size());
  milliseconds.resize(first + model.exits().end(last) + 1);
  Decoding decoding(model, source, source.tokens.numel(), plan);
  for (const Tensor& tokens : source.tokens.unbind(1)) {
    const Decoding::Front front = decoding.advance(tokens);
    book(0, front.stream);
    for (int64_t node = 0; node < model.exits().end(last); ++node) {
      decoding.run(front, node, node + 1);
      book(first + node, front.stream);
    }
    book(milliseconds.size() - 1,
         model.output_layer().forward(model.read_exit(front.stream, last).value, model.path().full()));
  }
  return milliseconds;
}

}  // namespace

std::vector<PartCost> part_costs(const StoredModel& stored) {
  const ModelSpec& spec = stored.card.description.spec();
  Ledger ledger(*stored.model);
  PartCost output{"output"};
  ledger.charge(output, "embedding.down.", kProfiledTokens);
  std::vector<PartCost> parts{{"embedding"}};
  for (const char* matrix : {"embedding.up.", "embedding.basis"}) {
    ledger.charge(parts[0], matrix, kProfiledTokens * std::ssize(stacks_in(spec)));
  }
  ledger.charge(parts[0], "embedding.", 0);
  ledger.charge(output, "exits.", 0);
  for (const char* matrix : {"embedding.table", "embedding.basis", "encoder.norm.", "decoder.norm."}) {
    ledger.charge(output, matrix, kProfiledTokens);
  }
  for (const bool decoder : stacks_in(spec)) {
    for (int i = 0; i < stack_of(spec, decoder).node_size(); ++i) {
      const Operation& operation = *stored.model->stack(decoder).nodes()[i].operation();
      const Units units = operation.units();
      parts.push_back({.name = fmt::format("{}.{}", stack_name(decoder), i),
                       .operation = stack_of(spec, decoder).node(i).op(0),
                       .heads = units.kind == Units::kHeads ? units.count : 0,
                       .channels = units.kind == Units::kChannels ? units.count : 0,
                       .flops = kProfiledTokens * operation.mixing_flops(kProfiledTokens)});
      ledger.charge(parts.back(), prefix_of(spec, decoder, i), kProfiledTokens);
    }
  }
  parts.push_back(output);
  return parts;
}

std::vector<double> time_parts(const Model& model) {
  constexpr int kRuns = 7;
  Sentences sources;
  sources.append(Tokens(kProfiledTokens - 1, kFirstTextToken));
  const SourceBatch source = make_source_batch(sources, std::vector<int64_t>(kProfiledSentences), model.path().device);
  std::vector<double> medians = time_once(model, source);
  std::vector<std::vector<double>> runs(kRuns);
  std::ranges::generate(runs, [&] { return time_once(model, source); });
  for (size_t part = 0; part < medians.size(); ++part) {
    std::ranges::sort(runs, {}, [part](const std::vector<double>& run) { return run[part]; });
    medians[part] = runs[kRuns / 2][part];
  }
  return medians;
}

}  // namespace revdarts
