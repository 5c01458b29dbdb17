#include "supernet/merged_candidates.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/zeros.h>

#include <map>
#include <utility>

#include "kernels/arithmetic.h"

namespace revdarts {

using kernels::Write;

MergedCandidates::MergedCandidates(const Scope& scope, const Candidates& candidates, const Mixture* mixture,
                                   int64_t width)
    : path_(scope.path()), mixture_(mixture), width_(width) {
  for (const auto [operation, index] : candidates) slots_.push_back({operation, index});
  find_hosts();
  lay_out_inputs(scope);
  lay_out_cores(scope);
}

void MergedCandidates::find_hosts() {
  for (Slot& guest : slots_) {
    Slot* widest = &guest;
    for (Slot& other : slots_) {
      if (widest->operation->offset_in(*other.operation)) widest = &other;
    }
    if (widest == &guest) continue;
    guest.host = widest;
    guest.blended = widest->blended = true;
  }
}

void MergedCandidates::lay_out_inputs(const Scope& scope) {
  const auto take = [&](int64_t width) { return Range{std::exchange(inputs_width_, inputs_width_ + width), width}; };
  std::vector<PackedLinear::Part> projections;
  for (Slot& slot : slots_) {
    if (const auto& projection = slot.parts().input) {
      slot.input = take(projection->out());
      projections.push_back({.linear = *projection, .output_offset = slot.input.start});
    }
  }
  for (Slot& slot : slots_) {
    if (!slot.parts().input && slot.host == nullptr) slot.input = take(width_);
  }
  if (projections.empty()) return;
  input_.emplace(scope, projections);
  // Only early exit ever packs it.
  Inventory uncounted{path_};
  noted_input_.emplace(Scope{&uncounted}, std::move(projections), slots_.front().parts().query_width);
}

void MergedCandidates::lay_out_cores(const Scope& scope) {
  for (const bool projected : {true, false}) {
    for (Slot& slot : slots_) {
      if (slot.parts().output.has_value() != projected || slot.host != nullptr) continue;
      slot.core = {cores_width_, slot.parts().core_width};
      cores_width_ += slot.core.width;
    }
  }
  std::vector<PackedLinear::Part> projections;
  for (Slot& slot : slots_) {
    if (const auto offset = slot.host != nullptr ? slot.operation->offset_in(*slot.host->operation) : std::nullopt) {
      slot.core = {slot.host->core.start + *offset, slot.parts().core_width};
    }
    if (const auto& projection = slot.parts().output) projections.push_back({*projection, slot.core.start});
  }
  if (!projections.empty()) output_.emplace(scope, std::move(projections));
}

Traced MergedCandidates::forward(const Tensor& x, const Context& context, std::span<Cache> caches) const {
  Tape tape = run_cores(x, context, caches);
  Tensor y = mix(tape);
  return {std::move(y), [this, tape = std::move(tape)](const Tensor& dy) { return backward(tape, dy); }};
}

MergedCandidates::Deferred MergedCandidates::forward_in_chunks(const Tensor& x, const Context& context,
                                                               int64_t chunk) const {
  const auto chunks_of = [chunk](const Tensor& whole) { return whole.flatten(0, 1).unsqueeze(0).split(chunk, 1); };
  const Tensor y = kernels::empty_channels(x, width_, path_.full());
  const auto unfilled = std::make_shared<std::vector<Tensor>>(chunks_of(y));
  const auto for_each_chunk = [=, this](const std::function<void(size_t, const Tape&)>& work) {
    const std::vector<Tensor> inputs = chunks_of(x);
    const std::vector<Tensor> results = std::exchange(*unfilled, {});
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tape tape = run_cores(inputs[i], context, {});
      if (!results.empty()) results[i].copy_(mix(tape));
      work(i, tape);
    }
  };
  const auto chunked_backward = [=, this](const Tensor& dy) {
    Tensor dx = kernels::empty_channels(dy, width_, path_.full());
    for_each_chunk([this, from = chunks_of(dy), to = chunks_of(dx)](size_t i, const Tape& tape) {
      to[i].copy_(backward(tape, from[i]));
    });
    return dx;
  };
  return {{y, chunked_backward}, [for_each_chunk] { for_each_chunk([](size_t /*index*/, const Tape& /*tape*/) {}); }};
}

MergedCandidates::Tape MergedCandidates::run_cores(const Tensor& x, const Context& context,
                                                   std::span<Cache> caches) const {
  Tape tape{.x = x,
            .cores = kernels::empty_channels(x, cores_width_, path_.compute()),
            .weights = mixture_ != nullptr ? mixture_->weights() : std::vector{1.0}};
  const Tensor projected = input_ ? input_->forward(tape.x, path_.compute()) : Tensor();
  for (const Slot& slot : slots_) {
    if (slot.host != nullptr) continue;
    const Tensor input = slot.parts().input ? slot.input.of(projected) : tape.x;
    if (caches.empty()) {
      tape.core_backwards.push_back(slot.operation->tuned_core(input, context, slot.core.of(tape.cores)));
    } else {
      const at::NoGradGuard no_graph;
      slot.operation->step(input, context, caches[slot.candidate], slot.core.of(tape.cores));
    }
  }
  return tape;
}

void MergedCandidates::note(const Tensor& x, const Context& context, std::span<Cache> caches) const {
  const Tensor projected = kernels::empty_channels(x, input_ ? input_->out() : 0, path_.compute());
  if (noted_input_) noted_input_->forward(x, projected.slice(-1, -noted_input_->out()));
  for (const Slot& slot : slots_) {
    if (slot.host != nullptr || !slot.parts().reads_past) continue;
    slot.operation->note(slot.parts().input ? slot.input.of(projected) : x, context, caches[slot.candidate]);
  }
}

Tensor MergedCandidates::mix(const Tape& tape) const {
  Tensor y = kernels::empty_channels(tape.x, width_, path_.full());
  if (output_) {
    std::vector<double> scales;
    for (const Slot& slot : slots_) {
      if (slot.parts().output) scales.push_back(tape.weights[slot.candidate]);
    }
    output_->set_scales(scales);
    output_->forward(Range{0, output_->in()}.of(tape.cores), y);
  }
  Write write = output_ ? Write::kAdd : Write::kReplace;
  for (const Slot& slot : slots_) {
    if (slot.parts().output) continue;
    kernels::write_scaled(path_, y, slot.core.of(tape.cores), tape.weights[slot.candidate],
                          std::exchange(write, Write::kAdd));
  }
  return y;
}

Tensor MergedCandidates::backward(const Tape& tape, const Tensor& dy) const {
  const Tensor dcores = kernels::empty_channels(dy, cores_width_, path_.compute());
  if (output_) {
    const Range projected{0, output_->in()};
    output_->backward(projected.of(tape.cores), dy, projected.of(dcores), Write::kReplace);
  }
  for (const Slot& slot : slots_) {
    if (slot.parts().output) continue;
    kernels::write_scaled(path_, slot.core.of(dcores), dy, tape.weights[slot.candidate], Write::kReplace);
  }
  if (mixture_ != nullptr && mixture_->alpha().trainable()) mixture_->backward(log_weight_gradients(tape, dy, dcores));

  const Tensor dinputs = kernels::empty_channels(dy, inputs_width_, path_.compute());
  auto core_backward = tape.core_backwards.begin();
  for (const Slot& slot : slots_) {
    if (slot.host == nullptr) (*core_backward++)(slot.core.of(dcores), slot.input.of(dinputs));
  }

  Tensor dx = kernels::empty_channels(dy, width_, path_.full());
  if (input_) input_->backward(tape.x, dinputs.narrow(-1, 0, input_->out()), dx, Write::kReplace);
  Write write = input_ ? Write::kAdd : Write::kReplace;
  for (const Slot& slot : slots_) {
    if (slot.parts().input || slot.host != nullptr) continue;
    kernels::write_scaled(path_, dx, slot.input.of(dinputs), 1, std::exchange(write, Write::kAdd));
  }
  return dx;
}

// dL/d(log p_o) = p_o <dy, o(x)>. For a core of its own that is <dcore, core>, as dcore has p_o in it, plus the bias's
// term. Blended kernels share one dcore, so theirs is p_o <dL/dW_blend, W_o>: the one weight gradient that alpha needs.
std::vector<double> MergedCandidates::log_weight_gradients(const Tape& tape, const Tensor& dy,
                                                           const Tensor& dcores) const {
  const Tensor dbias = at::zeros({width_}, path_.full());
  kernels::add_channel_sums(path_, dbias, dy);
  std::map<const Slot*, Tensor> dblends;
  std::vector<kernels::Factors> factors;
  std::vector<std::pair<size_t, double>> terms;
  const auto add_term = [&](const Slot& slot, double scale, const Tensor& left, const Tensor& right) {
    factors.push_back({left, right});
    terms.emplace_back(slot.candidate, scale);
  };
  for (const Slot& slot : slots_) {
    if (!slot.blended) add_term(slot, 1, slot.core.of(dcores), slot.core.of(tape.cores));
    const auto& projection = slot.parts().output;
    if (!projection) continue;
    const double weight = tape.weights[slot.candidate];
    add_term(slot, weight, dbias, projection->bias->value);
    if (!slot.blended) continue;
    const Slot* host = slot.host != nullptr ? slot.host : &slot;
    Tensor& dblend = dblends[host];
    if (!dblend.defined()) {
      dblend = at::zeros({width_, host->core.width}, path_.full());
      kernels::add_outer_products(path_, dblend, dy, host->core.of(tape.cores));
    }
    const Range own{slot.core.start - host->core.start, slot.core.width};
    add_term(slot, weight, own.of(dblend), projection->weight->value);
  }
  const std::vector<double> dots = kernels::dots(path_, factors);
  std::vector<double> gradients(tape.weights.size());
  for (size_t i = 0; i < terms.size(); ++i) gradients[terms[i].first] += terms[i].second * dots[i];
  return gradients;
}

}  // namespace revdarts
