#include "supernet/operations/operation.h"

#include <ATen/ops/cat.h>

namespace revdarts {

Operation::CoreBackward Operation::tuned_core(const Tensor& x, const Context& context, const Tensor& y) const {
  reversible::Update result =
      run_plain([this](const Tensor& input, const Context& own) { return core(input, own); }, {{x}}, context);
  y.copy_(result.value);
  return [backward = std::move(result.backward)](const Tensor& dy, const Tensor& dx) { backward(dy, {dx.zero_()}); };
}

Tensor Operation::operator()(const Tensor& x, const Context& context, Cache* cache) const {
  const Tensor projected = parts_.input ? (*parts_.input)(x) : x;
  const Tensor result = cache != nullptr ? step(projected, context, *cache) : core(projected, context);
  return parts_.output ? (*parts_.output)(result) : result;
}

Units Operation::projected_units(Units::Kind kind, int64_t count) const {
  if (!parts_.input || !parts_.output) return {};
  Units units{kind, count, {{parts_.output->weight, 1}}};
  units.add_outputs_of(*parts_.input, parts_.input->out() / parts_.core_width);
  return units;
}

Tensor slide_window(const Tensor& x, int64_t taps, Cache& cache) {
  const int64_t width = x.size(-1);
  if (cache.of_target.empty()) cache.of_target = {x.new_zeros({x.size(0), 1, (taps - 1) * width})};
  Tensor window = at::cat({cache.of_target[0], x}, -1);
  cache.of_target[0] = window.slice(-1, width);
  return window;
}

}  // namespace revdarts
