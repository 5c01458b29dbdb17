#include "training/distillation.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "kernels/autograd.h"
#include "kernels/soft_targets.h"
#include "search_spaces/space.h"
#include "supernet/operations/registry.h"
#include "supernet/spec.h"
#include "support/integers.h"

namespace revdarts {
namespace {

// Which of `of` things stands where the one at `index` does among `count`. The last meets the last.
int64_t counterpart(int64_t index, int64_t count, int64_t of) { return divide_up((index + 1) * of, count) - 1; }

std::vector<int64_t> attention_nodes(const Model& model, const ModelSpec& spec, bool decoder, bool over_memory) {
  std::vector<int64_t> nodes;
  for (int i = 0; i < stack_of(spec, decoder).node_size(); ++i) {
    if (!model.stack(decoder).nodes()[i].shows_attention()) continue;
    if (reads_memory(stack_of(spec, decoder).node(i).op(0)) == over_memory) nodes.push_back(i);
  }
  return nodes;
}

reversible::Tap copy_into(Tensor& kept) {
  return [&kept](const Tensor& value) {
    kept = value;
    return Tensor();
  };
}

}  // namespace

Tensor hidden_state_loss(const Tensor& student, const Tensor& projection, const Tensor& teacher, const Tensor& real) {
  const Tensor gap = at::linear(kernels::plain::norm(student), projection) - kernels::plain::norm(teacher);
  return (gap.square().mean(-1) * real).sum();
}

Tensor attention_map_loss(const Tensor& student, const Tensor& teacher, const Tensor& real) {
  constexpr double kFloor = 1e-9;  // keys that neither may see have weight 0
  return ((teacher * ((teacher + kFloor).log() - (student + kFloor).log())).sum(-1) * real).sum();
}

Distillation::Distillation(StoredModel teacher, const Model& student, const ModelDescription& description,
                           const DistillationSettings& settings, RandomKey key)
    : teacher_(std::move(teacher)), settings_(settings) {
  for (const bool decoder : stacks_in(description.spec())) {
    if (settings.hidden() > 0) match_states(student, description, decoder);
    if (settings.attention() == 0) continue;
    for (const bool over_memory : {false, true}) match_attention(student, description, decoder, over_memory);
  }
  if (settings.attention() > 0 && maps_.empty()) {
    throw UsageError("distillation.attention needs a kind of attention that both the teacher and the student have");
  }
  projections_.allocate(student.path().full());
  projections_.initialize(key);
  // A student that was cut out of its teacher starts with the teacher's own channels.
  for (const Parameter& projection : projections_.all()) {
    if (projection.shape[0] == projection.shape[1]) projection.value.copy_(at::eye(projection.shape[0]));
  }
}

void Distillation::match_states(const Model& student, const ModelDescription& description, bool decoder) {
  const Layers own(description, decoder);
  const Layers teachers(teacher_.card.description, decoder);
  const Shape shape{teacher_.model->stack(decoder).stream_width(), student.stack(decoder).stream_width()};
  const Start start{.noise = Start::kUniform, .spread = 1 / std::sqrt(shape[1])};
  for (int layer = 0; layer < own.count(); ++layer) {
    const auto other = static_cast<int>(counterpart(layer, own.count(), teachers.count()));
    const std::string name = fmt::format("{}.{}", stack_name(decoder), layer);
    states_.push_back(
        {decoder, own.start(layer + 1), teachers.start(other + 1), &projections_.declare(name, shape, start)});
  }
}

void Distillation::match_attention(const Model& student, const ModelDescription& description, bool decoder,
                                   bool over_memory) {
  const auto own = attention_nodes(student, description.spec(), decoder, over_memory);
  const auto teachers = attention_nodes(*teacher_.model, teacher_.card.description.spec(), decoder, over_memory);
  for (int64_t i = 0; i < std::ssize(own) && !teachers.empty(); ++i) {
    maps_.push_back({decoder, own[i], teachers[counterpart(i, std::ssize(own), std::ssize(teachers))]});
  }
}

Lesson::Lesson(const Distillation& distillation, const Batch& batch, Pass& pass)
    : distillation_(&distillation), batch_(&batch), backward_(pass.backprop != reversible::Backprop::kNone) {
  // By stack and node: several of the student's parts may meet one of the teacher's.
  std::map<std::pair<bool, int64_t>, Tensor> states;
  std::map<std::pair<bool, int64_t>, Tensor> maps;
  Pass watched;
  for (const Distillation::Match& match : distillation.states_) {
    watched.plan.of(match.decoder).states.emplace(match.teacher, copy_into(states[{match.decoder, match.teacher}]));
  }
  for (const Distillation::Match& match : distillation.maps_) {
    watched.plan.of(match.decoder).attention[match.teacher] = copy_into(maps[{match.decoder, match.teacher}]);
  }
  teacher_output_ = distillation.teacher_.model->forward(batch, watched).value.flatten(0, 1);

  for (const Distillation::Match& match : distillation.states_) {
    const double weight = distillation.settings_.hidden() / static_cast<double>(distillation.states_.size());
    pass.plan.of(match.decoder)
        .states.emplace(match.student, compare(match, states[{match.decoder, match.teacher}], weight));
  }
  for (const Distillation::Match& match : distillation.maps_) {
    const double weight = distillation.settings_.attention() / static_cast<double>(distillation.maps_.size());
    pass.plan.of(match.decoder).attention[match.student] = compare(match, maps[{match.decoder, match.teacher}], weight);
  }
}

reversible::Tap Lesson::compare(const Distillation::Match& match, const Tensor& shown, double weight) {
  return [=, this](const Tensor& value) {
    const Tensor real = (match.decoder ? batch_->target_output : batch_->source.tokens) != kPadding;
    const auto term = [&](const std::vector<Tensor>& in) {
      return match.projection != nullptr ? hidden_state_loss(in[0], match.projection->leaf, shown, real)
                                         : attention_map_loss(in[0], shown, real);
    };
    const kernels::Recording recording(term, {value});
    loss_ += weight * recording.value().item<double>();
    if (!backward_) return Tensor();
    Tensor gradient = at::zeros_like(value);
    recording.backward(at::full_like(recording.value(), weight / static_cast<double>(batch_->target_tokens)),
                       {gradient});
    return gradient;
  };
}

Tensor Lesson::logit_gradient(const Tensor& logits, int64_t first_position) {
  const DistillationSettings& settings = distillation_->settings_;
  if (settings.logits() == 0) return {};
  const Model& teacher = *distillation_->teacher_.model;
  const auto chunk = [&](const Tensor& all) { return all.narrow(0, first_position, logits.size(0)); };
  Tensor gradient = teacher.output_layer().forward(chunk(teacher_output_), logits.options());
  const kernels::SoftTargets how{settings.temperature(), kPadding,
                                 settings.logits() / static_cast<double>(batch_->target_tokens)};
  loss_ += settings.logits() *
           kernels::soft_target_loss(teacher.path(), logits, gradient, chunk(batch_->target_output.flatten()), how);
  return gradient;
}

}  // namespace revdarts
