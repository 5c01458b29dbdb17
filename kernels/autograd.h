#pragma once

#include <functional>
#include <vector>

#include "kernels/path.h"

namespace revdarts::kernels {

// Runs a function of plain LibTorch operators and keeps its graph: how plain code joins our explicit backward pass.
class Recording {
 public:
  using Function = std::function<Tensor(const std::vector<Tensor>& inputs)>;

  // An input may be undefined.
  Recording(const Function& function, const std::vector<Tensor>& inputs);

  Tensor value() const { return output_.detach(); }

  // Adds the gradient of each input to its entry in `sums`, where that is defined. Any other leaf that the function
  // used, such as a parameter, gets its gradient as usual. Call it once.
  void backward(const Tensor& gradient, const std::vector<Tensor>& sums) const;

 private:
  std::vector<Tensor> leaves_;
  Tensor output_;
};

}  // namespace revdarts::kernels
