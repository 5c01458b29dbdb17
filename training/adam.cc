#include "training/adam.h"

#include <cmath>

#include "kernels/adam.h"
#include "kernels/allocator.h"
#include "kernels/arithmetic.h"
#include "reversible/coupling.h"

namespace revdarts {

Adam::Adam(const kernels::Path& path, const ParameterSet& parameters, Options options)
    : path_(path),
      parameters_(&parameters),
      options_(std::move(options)),
      mean_(kernels::lasting_zeros(parameters.values().sizes(), parameters.values().options())),
      variance_(kernels::lasting_zeros(parameters.values().sizes(), parameters.values().options())) {}

double Adam::step(double rate) {
  const Tensor& gradients = parameters_->gradients();
  const double norm = std::sqrt(kernels::dot(path_, gradients, gradients));
  if (!std::isfinite(norm)) throw reversible::Divergence("a gradient is not finite");
  const bool clips = options_.clip_norm > 0 && norm > options_.clip_norm;
  const Tensor& values = options_.latent.defined() ? options_.latent : parameters_->values();
  kernels::adam_update(path_, {values, gradients, mean_, variance_},
                       {.number = ++steps_,
                        .rate = rate,
                        .weight_decay = options_.weight_decay,
                        .shrinkage = options_.shrinkage,
                        .gradient_scale = clips ? options_.clip_norm / norm : 1});
  return norm;
}

void Adam::save(Hdf5Writer& file, const std::string& group) const {
  file.put(group + "/steps", &steps_, {1});
  parameters_->save(file, group + "/mean", mean_);
  parameters_->save(file, group + "/variance", variance_);
}

void Adam::load(const Hdf5Reader& file, const std::string& group) {
  file.get(group + "/steps", &steps_, {1});
  parameters_->load(file, group + "/mean", mean_);
  parameters_->load(file, group + "/variance", variance_);
}

}  // namespace revdarts
