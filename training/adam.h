#pragma once

#include <cstdint>
#include <string>

#include "supernet/parameters.h"

namespace revdarts {

// Adam (0.9, 0.98) on one set of parameters.
class Adam {
 public:
  struct Options {
    double clip_norm = 0;     // 0 never clips
    double weight_decay = 0;  // these two are as in kernels::AdamStep
    double shrinkage = 0;
    Tensor latent;  // if defined, it is updated in place of the parameters' own values
  };

  Adam(const kernels::Path& path, const ParameterSet& parameters, Options options);

  // Applies the gradients, zeroes them and returns their norm. If that is not finite it throws, and changes nothing.
  double step(double rate);
  int64_t steps() const { return steps_; }
  // The running mean of the squared gradients.
  const Tensor& variance() const { return variance_; }

  void save(Hdf5Writer& file, const std::string& group) const;
  void load(const Hdf5Reader& file, const std::string& group);

 private:
  kernels::Path path_;
  const ParameterSet* parameters_;
  Options options_;
  Tensor mean_;
  Tensor variance_;
  int64_t steps_ = 0;
};

}  // namespace revdarts
