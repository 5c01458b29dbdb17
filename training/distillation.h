#pragma once

#include <cstdint>
#include <vector>

#include "supernet/model_file.h"
#include "training/settings.pb.h"

namespace revdarts {

// Both are sums over the positions that `real`, [batch, time], marks, and are differentiable.
//
// The mean over channels of (norm(student) * projection^T - norm(teacher))^2. The norms have no gain or bias: they only
// undo the growth of the stream with depth.
Tensor hidden_state_loss(const Tensor& student, const Tensor& projection, const Tensor& teacher, const Tensor& real);
// KL(teacher || student) between attention weights, [batch, time, key time].
Tensor attention_map_loss(const Tensor& student, const Tensor& teacher, const Tensor& real);

// A teacher beside a student: which of their parts are compared, and the projections that are learned between them.
// The two must have one vocabulary, and may differ in all else.
class Distillation {
 public:
  // `student` need not be allocated. Throws if attention maps are asked for and the two have none in common.
  Distillation(StoredModel teacher, const Model& student, const ModelDescription& description,
               const DistillationSettings& settings, RandomKey key);

  ParameterSet& projections() { return projections_; }
  const ParameterSet& projections() const { return projections_; }
  // What is left of the loss for the targets.
  double target_share() const { return 1 - settings_.logits(); }

 private:
  friend class Lesson;

  struct Match {
    bool decoder;
    int64_t student;  // a node; for states, the number of nodes before them
    int64_t teacher;
    const Parameter* projection = nullptr;  // none for attention maps
  };

  void match_states(const Model& student, const ModelDescription& description, bool decoder);
  void match_attention(const Model& student, const ModelDescription& description, bool decoder, bool over_memory);

  StoredModel teacher_;
  DistillationSettings settings_;
  ParameterSet projections_;
  std::vector<Match> states_;
  std::vector<Match> maps_;
};

// The terms of one batch. Making it runs the teacher, and adds taps to the student's pass, which it must outlive.
// Gradients are those of the loss per target token.
class Lesson {
 public:
  Lesson(const Distillation& distillation, const Batch& batch, Pass& pass);
  Lesson(const Lesson&) = delete;
  Lesson& operator=(const Lesson&) = delete;

  // For the student's logits at some of the batch's flattened positions. Undefined if logits are not distilled.
  Tensor logit_gradient(const Tensor& logits, int64_t first_position);
  // The weighted sum of the terms so far.
  double loss() const { return loss_; }

 private:
  reversible::Tap compare(const Distillation::Match& match, const Tensor& shown, double weight);

  const Distillation* distillation_;
  const Batch* batch_;
  bool backward_;
  Tensor teacher_output_;
  double loss_ = 0;
};

}  // namespace revdarts
