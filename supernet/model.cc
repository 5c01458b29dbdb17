#include "supernet/model.h"

#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <functional>

namespace revdarts {
namespace {

Pass pass_for(const char* part, Pass pass) {
  pass.dropout = pass.dropout.fold(part);
  return pass;
}

bool has_backward(const Pass& pass) { return pass.backprop != reversible::Backprop::kNone; }

}  // namespace

Model::Model(const ModelSpec& spec, const kernels::Path& path)
    : inventory_{path},
      embedding_(Scope{&inventory_} / "embedding", spec),
      encoder_(make_encoder(spec)),
      decoder_(Scope{&inventory_} / "decoder", spec, /*decoder=*/true, std::bind_front(&Model::mixture_of, this)),
      exits_(Scope{&inventory_} / "exits", spec, output_layer().in()) {
  for (const ModelSpec::Storage& matrix : spec.storage())
    weights().set_storage(matrix.name(), matrix.bits(), matrix.sparsity());
}

std::optional<Stack> Model::make_encoder(const ModelSpec& spec) {
  if (!spec.has_encoder()) return std::nullopt;
  return std::optional<Stack>(std::in_place, Scope{&inventory_} / "encoder", spec, /*decoder=*/false,
                              std::bind_front(&Model::mixture_of, this));
}

const Mixture* Model::mixture_of(const ModelSpec::Node& node) {
  return &mixtures_.try_emplace(node.mixture(), alphas_, node).first->second;
}

void Model::allocate() {
  weights().allocate(path().full());
  // The host reads alpha at every node, and a few hundred numbers are no work for a GPU.
  alphas_.allocate(path().full().device(at::kCPU));
  for (auto& [name, mixture] : mixtures_) mixture.set_live(mixture.live());
}

void Model::keep(const std::string& name, const Mixture::Live& live) {
  Mixture& mixture = mixtures_.at(name);
  if (live == mixture.live()) return;
  if (std::ssize(live) != mixture.size() || std::ranges::count(live, true) == 0) {
    throw Error("node {} must keep at least one of its {} candidates", name, mixture.size());
  }
  mixture.set_live(live);
  if (encoder_) encoder_->follow(mixture);
  decoder_.follow(mixture);
}

void Model::initialize(RandomKey key) const {
  weights().initialize(key.fold("weights"));
  alphas_.initialize(key.fold("alpha"));
}

Traced Model::encode(const SourceBatch& source, const Pass& pass) const {
  if (!encoder_) return {{}, std::identity()};
  const Traced embedded = embedding_.embed(source.tokens, 0, pass.dropout.fold("source"));
  const Context context{.lengths = source.lengths, .differentiable = has_backward(pass)};
  return embedded.then(encoder_->forward(embedded.value, context, pass_for("encoder", pass)));
}

Traced Model::forward(const Batch& batch, const Pass& pass) const {
  const Traced encoded = encode(batch.source, pass);
  const Memory memory{encoded.value, batch.source.lengths,
                      encoder_ && has_backward(pass) ? at::zeros_like(encoded.value, path().full()) : Tensor()};
  const Traced embedded = embedding_.embed(batch.target_input, 0, pass.dropout.fold("target"));
  const Context context{.memory = memory, .differentiable = has_backward(pass)};
  const Traced decoded = decoder_.forward(embedded.value, context, pass_for("decoder", pass));
  const Traced projected = embedding_.project_down(decoded.value);
  return {projected.value, [=, embedded_backward = embedded.backward](const Tensor& gradient) {
            embedded_backward(decoded.backward(projected.backward(gradient)));
            return encoded.backward(memory.gradient);
          }};
}

Traced Model::read_exit(const Tensor& stream, int exit) const {
  const Traced normed = decoder_.read(stream, exits_.norm(exit));
  return normed.then(embedding_.project_down(normed.value));
}

int64_t Model::activation_bytes(reversible::Backprop backprop, int64_t time) const {
  const int64_t kept = decoder_.kept_bytes(backprop, time) + (encoder_ ? encoder_->kept_bytes(backprop, time) : 0);
  return kept + std::max(decoder_.working_bytes(time), encoder_ ? encoder_->working_bytes(time) : 0);
}

int64_t count_parameters(const ModelSpec& spec) { return Model(spec, {}).weights().count(); }

}  // namespace revdarts
