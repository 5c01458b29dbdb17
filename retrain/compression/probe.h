#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "retrain/compression/draft.h"

namespace revdarts {

// How much the loss depends on a model's weights and units, to the first order: sums over batches.
struct Sensitivity {
  std::map<std::string, Tensor> weights;  // by name: (w * dL/dw)^2
  std::map<std::string, Tensor> units;    // by a node's prefix: (dL/dm)^2 for a factor m on each unit's result
};

// A fixed sample of pairs on which drafts are measured.
class Probe {
 public:
  Probe(const Corpus& corpus, const Pairs& pairs, int64_t tokens, const kernels::Path& path, RandomKey key);

  // Nats per target token, with the draft's matrices pruned by magnitude and rounded as its storage says.
  double loss(const Draft& draft) const;
  Sensitivity sensitivity(const Draft& draft) const;

 private:
  kernels::Path path_;
  std::vector<Batch> batches_;
};

// Prunes each matrix at once to its sparsity, by magnitude, and rounds it.
void apply_storage(const ParameterSet& weights);

}  // namespace revdarts
