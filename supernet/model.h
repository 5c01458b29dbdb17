#pragma once

#include <map>
#include <optional>
#include <string>

#include "supernet/batch.h"
#include "supernet/embedding.h"
#include "supernet/exits.h"
#include "supernet/stack.h"

namespace revdarts {

// An encoder-decoder network, or a decoder alone. One class serves search, retraining and inference: a genotype is a
// search space with one candidate in each node.
class Model {
 public:
  // Only declares the parameters. Call `allocate` before use.
  Model(const ModelSpec& spec, const kernels::Path& path);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  void allocate();
  void initialize(RandomKey key) const;

  const kernels::Path& path() const { return inventory_.path; }
  ParameterSet& weights() { return inventory_.weights; }
  const ParameterSet& weights() const { return inventory_.weights; }
  ParameterSet& alphas() { return alphas_; }
  const ParameterSet& alphas() const { return alphas_; }
  const std::map<std::string, Mixture>& mixtures() const { return mixtures_; }

  // From now on only these candidates of the mixture's nodes run. No backward pass may be outstanding.
  void keep(const std::string& name, const Mixture::Live& live);

  // What the output layer reads for each target position: [batch, time, embedding].
  Traced forward(const Batch& batch, const Pass& pass) const;
  const PackedLinear& output_layer() const { return embedding_.output_layer(); }

  const Stack& stack(bool decoder) const { return decoder || !encoder_ ? decoder_ : *encoder_; }
  bool is_language_model() const { return !encoder_; }

  const Embedding& embedding() const { return embedding_; }
  const Exits& exits() const { return exits_; }
  // What an exit's output layer reads, from the decoder's stream there.
  Traced read_exit(const Tensor& stream, int exit) const;
  const PackedLinear& output_layer(int exit) const {
    return exits_.table(exit) != nullptr ? *exits_.table(exit) : output_layer();
  }

  // The memory's states; undefined for a language model.
  Traced encode(const SourceBatch& source, const Pass& pass) const;

  int64_t packed_bytes() const { return inventory_.packed_bytes; }
  int64_t matrix_shapes() const { return std::ssize(inventory_.matrix_shapes); }
  // About how much a training pass holds at its peak, for each position of the batch.
  int64_t activation_bytes(reversible::Backprop backprop, int64_t time) const;

 private:
  std::optional<Stack> make_encoder(const ModelSpec& spec);
  const Mixture* mixture_of(const ModelSpec::Node& node);

  Inventory inventory_;
  ParameterSet alphas_;
  std::map<std::string, Mixture> mixtures_;
  Embedding embedding_;
  std::optional<Stack> encoder_;
  Stack decoder_;
  Exits exits_;
};

// Weights only: alpha is not counted.
int64_t count_parameters(const ModelSpec& spec);

}  // namespace revdarts
