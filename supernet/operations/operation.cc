#include "supernet/operations/operation.h"

namespace revdarts {

Operation::CoreBackward Operation::tuned_core(const Tensor& x, const Context& context, const Tensor& y) const {
  reversible::Update result =
      run_plain([this](const Tensor& input, const Context& own) { return core(input, own); }, {{x}}, context);
  y.copy_(result.value);
  return [backward = std::move(result.backward)](const Tensor& dy, const Tensor& dx) { backward(dy, {dx.zero_()}); };
}

Tensor Operation::operator()(const Tensor& x, const Context& context, Cache* cache) const {
  const Tensor projected = parts_.input ? (*parts_.input)(x) : x;
  const bool steps = cache != nullptr && parts_.core_width > 0;
  const Tensor result = steps ? kernels::empty_channels(x, parts_.core_width, x.options()) : core(projected, context);
  if (steps) step(projected, context, *cache, result);
  return parts_.output ? (*parts_.output)(result) : result;
}

Units Operation::projected_units(Units::Kind kind, int64_t count) const {
  if (!parts_.input || !parts_.output) return {};
  Units units{kind, count, {{parts_.output->weight, 1}}};
  units.add_outputs_of(*parts_.input, parts_.input->out() / parts_.core_width);
  return units;
}

void Operation::note(const Tensor& x, const Context& context, Cache& cache) const {
  step(x, context, cache, kernels::empty_channels(x, parts_.core_width, x.options()));
}

PositionWise::PositionWise(Parts parts)
    : Operation([&] {
        parts.reads_past = false;
        return parts;
      }()) {}

void PositionWise::step(const Tensor& x, const Context& context, Cache& /*cache*/, const Tensor& y) const {
  context.path.tuned ? void(tuned_core(x, context, y)) : void(y.copy_(core(x, context)));
}

}  // namespace revdarts
