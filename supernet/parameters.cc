#include "supernet/parameters.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/zeros.h>
#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include "kernels/allocator.h"

namespace revdarts {
namespace {

// A GPU's tensor crosses whole, and not in hundreds of parts that each wait for it.
void fill_on_host(const Tensor& tensor, const std::function<void(const Tensor& floats)>& fill) {
  const Tensor floats = tensor.to(at::kCPU, at::kFloat);
  fill(floats);
  // Where the two are one, this only counts a change, which packed copies go by.
  tensor.copy_(floats);
}

}  // namespace

const Parameter& ParameterSet::declare(std::string name, Shape shape, Start start) {
  constexpr int64_t kCacheLine = 16;
  const int64_t size = c10::multiply_integers(shape);
  const Parameter& parameter = parameters_.emplace_back(std::move(name), std::move(shape), start, end_);
  count_ += size;
  end_ += (size + kCacheLine - 1) / kCacheLine * kCacheLine;
  return parameter;
}

Tensor ParameterSet::part(const Tensor& whole, const Parameter& parameter) {
  return whole.as_strided(parameter.shape, c10::contiguous_strides(parameter.shape), parameter.offset);
}

void ParameterSet::allocate(const at::TensorOptions& options) {
  values_ = kernels::lasting_zeros({(end_ + kRowLength - 1) / kRowLength, kRowLength}, options);
  for (Parameter& parameter : parameters_) {
    parameter.value = part(values_, parameter);
    parameter.leaf = parameter.value.detach();
  }
}

void ParameterSet::initialize(RandomKey key) const {
  fill_on_host(values_, [&](const Tensor& whole) {
    for (const Parameter& parameter : parameters_) {
      const auto [centre, noise, spread] = parameter.start;
      const at::Generator generator = at::detail::createCPUGenerator(key.fold(parameter.name).bits());
      const Tensor draws = at::zeros(parameter.shape);
      if (noise == Start::kUniform) draws.uniform_(-spread, spread, generator);
      if (noise == Start::kNormal) draws.normal_(0, spread, generator);
      part(whole, parameter).copy_(draws.add_(centre));
    }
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
  fill_on_host(whole, [&](const Tensor& floats) {
    for (const Parameter& parameter : parameters_) {
      file.get(group + "/" + parameter.name, part(floats, parameter).data_ptr<float>(), parameter.shape);
    }
  });
}

}  // namespace revdarts
