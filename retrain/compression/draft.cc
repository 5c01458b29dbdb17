#include "retrain/compression/draft.h"

#include <algorithm>

#include "supernet/spec.h"

namespace revdarts {

Draft::Draft(const StoredModel& stored) : card_(stored.card) {
  spec().clear_storage();
  for (const bool decoder : stacks_in(spec())) {
    ModelSpec::Stack& stack = stack_of(spec(), decoder);
    for (int i = 0; i < stack.node_size(); ++i) stack.mutable_node(i)->set_name(name_of(stack, i));
  }
  for (const Parameter& parameter : stored.model->weights().all()) {
    weights_[parameter.name] = {parameter.value.to(at::kCPU, at::kFloat).clone(), parameter.bits, parameter.sparsity};
  }
}

void Draft::set_vocabulary(const Vocabulary& vocabulary) {
  card_.vocabulary = vocabulary;
  spec().set_vocabulary_size(static_cast<int>(vocabulary.size()));
}

void Draft::remove_exits() {
  spec().clear_exits();
  card_.description.clear_halting();
}

std::vector<Draft::Weight*> Draft::tables() {
  std::vector<Weight*> found;
  for (auto& [name, weight] : weights_) {
    if (is_table(name)) found.push_back(&weight);
  }
  return found;
}

std::vector<std::string> Draft::matrices() const {
  const Model model(spec(), {});
  std::vector<std::string> names;
  for (const Parameter& parameter : model.weights().all()) {
    if (parameter.shape.size() == 2) names.push_back(parameter.name);
  }
  return names;
}

std::vector<NodeGroup> Draft::node_groups() const {
  std::vector<NodeGroup> groups;
  for (const bool decoder : stacks_in(spec())) {
    for (int i = 0; i < stack_of(spec(), decoder).node_size(); ++i) {
      if (stack_of(spec(), decoder).node(i).op(0) == "zero") continue;
      const std::string prefix = prefix_of(spec(), decoder, i);
      const auto found = std::ranges::find(groups, prefix, &NodeGroup::prefix);
      found == groups.end() ? groups.push_back({decoder, {i}, prefix}) : found->nodes.push_back(i);
    }
  }
  return groups;
}

ModelCard Draft::card() const {
  ModelCard card = card_;
  for (const std::string& name : matrices()) {
    const Weight& weight = weights_.at(name);
    if (weight.bits == 32 && weight.sparsity == 0) continue;
    ModelSpec::Storage& storage = *card.description.mutable_spec()->add_storage();
    storage.set_name(name);
    storage.set_bits(weight.bits);
    storage.set_sparsity(weight.sparsity);
  }
  return card;
}

StoredModel Draft::build(const kernels::Path& path) const {
  StoredModel stored{card()};
  stored.model = std::make_unique<Model>(stored.card.description.spec(), path);
  stored.model->allocate();
  const ParameterSet& set = stored.model->weights();
  set.fill(set.values(), [&](const Parameter& parameter, const Tensor& floats) {
    floats.copy_(weights_.at(parameter.name).value.view(parameter.shape));
  });
  return stored;
}

}  // namespace revdarts
