#pragma once

#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "data/hdf5.h"
#include "kernels/path.h"
#include "support/random.h"

namespace revdarts {

// How a parameter starts: `centre` plus noise.
struct Start {
  enum Noise : uint8_t { kNone, kUniform, kNormal };

  double centre = 0;
  Noise noise = kNone;
  double spread = 0;  // the bound, or the standard deviation
};

struct Parameter {
  std::string name;
  Shape shape;
  Start start;
  int64_t offset = 0;
  int bits = 32;  // these two are as in ModelSpec.Storage
  double sparsity = 0;
  Tensor value;
  Tensor leaf;  // the same memory, for plain code: autograd adds to `gradient()` through it

  int64_t size() const;
  int64_t pruned_count() const { return std::llround(sparsity * static_cast<double>(size())); }
  bool is_compact() const { return bits < 32 || sparsity > 0; }
  bool trainable() const { return leaf.requires_grad(); }
  // Where a backward pass adds this parameter's gradient. Undefined unless it is being trained.
  Tensor gradient() const { return trainable() ? leaf.grad() : Tensor(); }
};

// Of a set's flattened values or gradients.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;

  bool operator==(const Extent&) const = default;
};

// Parameters that lie end to end in one tensor, as do their gradients, so an optimiser makes one pass over each.
// They are declared first and allocated afterwards: a model can be measured before it is known to fit.
class ParameterSet {
 public:
  static constexpr int64_t kRowLength = 1024;

  // A name that is declared again gives the same parameter.
  const Parameter& declare(const std::string& name, Shape shape, Start start);
  void set_storage(const std::string& name, int bits, double sparsity);
  void allocate(const at::TensorOptions& options);
  // A parameter's values depend on the key and its name alone.
  void initialize(RandomKey key) const;
  void set_trainable(bool trainable);
  bool trainable() const { return count_ > 0 && parameters_.front().trainable(); }

  // From the first to the last parameter whose name starts so.
  Extent extent_of(const std::string& prefix) const;
  int64_t count() const { return count_; }
  const std::deque<Parameter>& all() const { return parameters_; }

  // [rows, kRowLength], with zeros in the gaps.
  const Tensor& values() const { return values_; }
  const Tensor& gradients() const { return gradients_; }
  // One parameter's part of a tensor shaped like `values()`.
  static Tensor part(const Tensor& whole, const Parameter& parameter);

  // Stores such a tensor as one array for each parameter, under its name.
  void save(Hdf5Writer& file, const std::string& group, const Tensor& whole) const;
  void load(const Hdf5Reader& file, const std::string& group, const Tensor& whole) const;
  // Calls `write` with each parameter's part of such a tensor, as floats on the host.
  void fill(const Tensor& whole, const std::function<void(const Parameter&, const Tensor& floats)>& write) const;

 private:
  std::deque<Parameter> parameters_;
  std::map<std::string, Parameter*> by_name_;
  int64_t count_ = 0;
  int64_t end_ = 0;
  Tensor values_;
  Tensor gradients_;
};

// What a model's parts add to as they are built.
struct Inventory {
  kernels::Path path;
  ParameterSet weights;
  int64_t packed_bytes = 0;
  std::set<std::pair<int64_t, int64_t>> matrix_shapes;
};

// A place in a model's tree of names.
struct Scope {
  Inventory* inventory;
  std::string prefix;

  Scope operator/(const std::string& name) const { return {inventory, prefix + name + "."}; }
  const kernels::Path& path() const { return inventory->path; }
  const Parameter* declare(const std::string& name, Shape shape, Start start) const {
    return &inventory->weights.declare(prefix + name, std::move(shape), start);
  }
};

}  // namespace revdarts
