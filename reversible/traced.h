#pragma once

#include <functional>

#include "kernels/path.h"

namespace revdarts {

// A result with its own backward pass, which holds whatever that needs. `backward` takes the gradient of `value`,
// adds to the gradients of the parameters on the way, and returns the gradient of the input. Call it at most once.
struct Traced {
  Tensor value;
  std::function<Tensor(const Tensor& gradient)> backward;

  // Both as one, where `next` was computed from this value.
  Traced then(const Traced& next) const {
    return {next.value,
            [first = next.backward, second = backward](const Tensor& gradient) { return second(first(gradient)); }};
  }
};

}  // namespace revdarts
