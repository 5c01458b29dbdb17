#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "supernet/model_file.h"

namespace revdarts {

// A node by the name of its weights. Nodes that share weights are one of these.
struct NodeGroup {
  bool decoder;
  std::vector<int> nodes;
  std::string prefix;  // of its weights' names

  Units units_in(const Model& model) const { return model.stack(decoder).nodes()[nodes.front()].operation()->units(); }
};

// A model taken apart, so that its spec and its weights can be changed together. Copies are cheap: they share their
// tensors, which are replaced and never written to.
class Draft {
 public:
  struct Weight {
    Tensor value;  // float, on the host
    int bits = 32;
    double sparsity = 0;
  };

  // Not of a supernet.
  explicit Draft(const StoredModel& stored);

  // Every node has its name spelled out, so it can move. The storage is in `weights`.
  ModelSpec& spec() { return *card_.description.mutable_spec(); }
  const ModelSpec& spec() const { return card_.description.spec(); }
  const ModelDescription& description() const { return card_.description; }
  const Vocabulary& vocabulary() const { return card_.vocabulary; }
  void set_vocabulary(const Vocabulary& vocabulary);
  void set_length_ratio(double ratio) { card_.description.set_length_ratio(ratio); }

  // By name. Those that the spec no longer has do no harm.
  std::map<std::string, Weight>& weights() { return weights_; }
  const std::map<std::string, Weight>& weights() const { return weights_; }

  void remove_exits();

  std::vector<Weight*> tables();
  // The names of the matrices that the spec has.
  std::vector<std::string> matrices() const;
  // Those that do something.
  std::vector<NodeGroup> node_groups() const;

  ModelCard card() const;
  // With the weights as they are: not yet rounded or pruned.
  StoredModel build(const kernels::Path& path) const;

 private:
  ModelCard card_;
  std::map<std::string, Weight> weights_;
};

constexpr const char* kTableName = "embedding.table";

// The embedding's, or an exit's own.
inline bool is_table(const std::string& name) {
  return name == kTableName || (name.starts_with("exits.") && name.ends_with(".table"));
}

}  // namespace revdarts
