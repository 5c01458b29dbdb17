#pragma once

#include "data/batches.h"
#include "retrain/settings.pb.h"
#include "training/loop.h"

namespace revdarts {

// Weights, gradients, Adam's two moments, the sum for the average, and at the end a model to compare.
constexpr int kRetrainCopies = 6;

BatchSequence retraining_batches(const Corpus& corpus, const TrainingSettings& settings, RandomKey key);

// Trains a genotype's weights. It leaves best.h5 and averaged.h5, and as model.h5 the one with the lower validation
// loss. Matrices are held to the storage that the model's spec gives them.
Outcome retrain(const Run& run, const RetrainSettings& settings, const StopRequest& stop,
                PruningSettings::Importance prune_by = PruningSettings::MAGNITUDE);

}  // namespace revdarts
