#pragma once

#include <vector>

#include "supernet/model.h"
#include "training/settings.pb.h"

// Training a decoder's exits (Elbayad et al. 2020).
namespace revdarts {

// `scores` is [batch, time, exits], and 0 at padding. The oracles' exits count from 0; ties go to the earliest.
//
//   per sequence:  argmax_n  sum_t S(t, n) - lambda n
//   per token:     argmax_n  sum_u exp(-(t - u)^2 / sigma) S(u, n) - lambda n
Tensor sequence_oracle(const Tensor& scores, const ExitSettings& settings);
Tensor token_oracle(const Tensor& scores, const ExitSettings& settings);

// One pass over a batch.
struct ExitPass {
  ExitSettings settings;
  double weight = 1;     // of a token's loss at an exit
  bool mixed = false;    // each token has one exit, drawn by `key`; otherwise it has all
  bool halting = false;  // trains the classifiers too; never with `mixed`
  RandomKey key;
};

// Those of one step.
std::vector<ExitPass> exit_passes(const ExitSettings& settings, int exits, bool halting, RandomKey key);

// The loss's terms beside that of the last exit. Making it adds taps to the pass, which it must outlive.
class ExitTerms {
 public:
  ExitTerms(const Model& model, const Batch& batch, const ExitPass& how, Pass& pass);
  ExitTerms(const ExitTerms&) = delete;
  ExitTerms& operator=(const ExitTerms&) = delete;

  // Flattened, with padding where the exit is not to learn.
  Tensor targets(int exit) const;
  // Call it with each exit's logits, at flattened positions from `first` on.
  void see(int exit, const Tensor& logits, int64_t first);
  // Call it between the forward and the backward pass, once the last exit was seen. Returns the terms' weighted sum.
  double finish(double smoothing);

 private:
  double exit_loss(int exit, double smoothing);
  double halting_loss();

  const Model* model_;
  const Batch* batch_;
  ExitPass how_;
  bool backward_;
  Tensor drawn_;   // [batch, time], if mixed
  Tensor scores_;  // [positions, exits], for the oracles
  // At each early exit, and then the encoder's last. The stack holds the gradients, and reads them on its way back.
  std::vector<Tensor> streams_;
  std::vector<Tensor> gradients_;
};

}  // namespace revdarts
