#include "supernet/context.h"

#include <ATen/core/grad_mode.h>

namespace revdarts {

reversible::Update run_plain(const std::function<Tensor(const Tensor&, const Context&)>& function,
                             const kernels::Pool& input, const Context& context) {
  if (!context.differentiable) {
    const at::NoGradGuard no_graph;
    return {function(kernels::plain::pool(input), context)};
  }
  Context own = context;
  if (own.memory.states.defined()) own.memory.states = own.memory.states.detach().requires_grad_();
  reversible::Update update = reversible::autograd_update([&](const Tensor& x) { return function(x, own); }, input);
  update.backward = [backward = std::move(update.backward), memory = own.memory](const Tensor& gradient,
                                                                                 const std::vector<Tensor>& sums) {
    backward(gradient, sums);
    if (memory.states.defined() && memory.states.grad().defined()) memory.gradient.add_(memory.states.grad());
  };
  return update;
}

}  // namespace revdarts
