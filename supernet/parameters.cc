#include "supernet/parameters.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/zeros.h>
#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include "kernels/allocator.h"
#include "support/error.h"
#include "support/integers.h"

namespace revdarts {

int64_t Parameter::size() const { return c10::multiply_integers(shape); }

const Parameter& ParameterSet::declare(const std::string& name, Shape shape, Start start) {
  constexpr int64_t kCacheLine = 16;
  Parameter*& parameter = by_name_[name];
  if (parameter != nullptr) {
    if (parameter->shape != shape) throw Error("the nodes that share {} differ in size", name);
    return *parameter;
  }
  parameter = &parameters_.emplace_back(name, std::move(shape), start, end_);
  count_ += parameter->size();
  end_ += round_up(parameter->size(), kCacheLine);
  return *parameter;
}

void ParameterSet::set_storage(const std::string& name, int bits, double sparsity) {
  const auto found = by_name_.find(name);
  if (found == by_name_.end() || found->second->shape.size() != 2) throw Error("the model has no matrix {}", name);
  found->second->bits = bits;
  found->second->sparsity = sparsity;
}

Extent ParameterSet::extent_of(const std::string& prefix) const {
  Extent extent;
  for (auto named = by_name_.lower_bound(prefix); named != by_name_.end() && named->first.starts_with(prefix);
       ++named) {
    const Parameter& parameter = *named->second;
    extent.begin = extent.end == 0 ? parameter.offset : std::min(extent.begin, parameter.offset);
    extent.end = std::max(extent.end, parameter.offset + parameter.size());
  }
  return extent;
}

Tensor ParameterSet::part(const Tensor& whole, const Parameter& parameter) {
  return whole.as_strided(parameter.shape, c10::contiguous_strides(parameter.shape), parameter.offset);
}

void ParameterSet::allocate(const at::TensorOptions& options) {
  values_ = kernels::lasting_zeros({divide_up(end_, kRowLength), kRowLength}, options);
  for (Parameter& parameter : parameters_) {
    parameter.value = part(values_, parameter);
    parameter.leaf = parameter.value.detach();
  }
}

void ParameterSet::initialize(RandomKey key) const {
  fill(values_, [&](const Parameter& parameter, const Tensor& floats) {
    const auto [centre, noise, spread] = parameter.start;
    const at::Generator generator = at::detail::createCPUGenerator(key.fold(parameter.name).bits());
    const Tensor draws = at::zeros(parameter.shape);
    if (noise == Start::kUniform) draws.uniform_(-spread, spread, generator);
    if (noise == Start::kNormal) draws.normal_(0, spread, generator);
    floats.copy_(draws.add_(centre));
  });
}

void ParameterSet::set_trainable(bool trainable) {
  if (trainable && !gradients_.defined()) {
    gradients_ = kernels::lasting_zeros(values_.sizes(), values_.options());
    for (Parameter& parameter : parameters_) parameter.leaf.mutable_grad() = part(gradients_, parameter);
  }
  for (const Parameter& parameter : parameters_) parameter.leaf.set_requires_grad(trainable);
}

void ParameterSet::save(Hdf5Writer& file, const std::string& group, const Tensor& whole) const {
  const Tensor floats = whole.to(at::kCPU, at::kFloat);
  for (const Parameter& parameter : parameters_) {
    file.put(group + "/" + parameter.name, part(floats, parameter).const_data_ptr<float>(), parameter.shape);
  }
}

void ParameterSet::load(const Hdf5Reader& file, const std::string& group, const Tensor& whole) const {
  fill(whole, [&](const Parameter& parameter, const Tensor& floats) {
    file.get(group + "/" + parameter.name, floats.data_ptr<float>(), parameter.shape);
  });
}

// A GPU's tensor crosses whole, and not in hundreds of parts that each wait for it.
void ParameterSet::fill(const Tensor& whole, const std::function<void(const Parameter&, const Tensor&)>& write) const {
  const Tensor floats = whole.to(at::kCPU, at::kFloat);
  for (const Parameter& parameter : parameters_) write(parameter, part(floats, parameter));
  // Where the two are one, this only counts a change, which packed copies go by.
  whole.copy_(floats);
}

}  // namespace revdarts
