#pragma once

#include <cstdint>

#include "kernels/path.h"
#include "support/random.h"

namespace revdarts::kernels {

// A dropout mask as a value. Whether an element is kept follows from the key, the sentence's place in the whole
// batch, the time and the channel, so recomputing a node or slicing a batch cannot change it.
struct Dropout {
  double rate = 0;
  RandomKey key;
  int64_t first_sentence = 0;

  template <typename Label>
  Dropout fold(const Label& label) const {
    return {rate, key.fold(label), first_sentence};
  }

  uint32_t threshold() const { return static_cast<uint32_t>(rate * 0x1p32); }
  double scale() const { return 1 / (1 - rate); }
};

// Dropout is linear, so this is its backward pass too.
Tensor apply_dropout(const Path& path, const Tensor& x, const Dropout& dropout, const at::TensorOptions& result);

namespace plain {
Tensor apply_dropout(const Tensor& x, const Dropout& dropout);  // differentiable
}

namespace tuned {
void apply_dropout(const Tensor& x, const Dropout& dropout, const Tensor& y);
}

}  // namespace revdarts::kernels
