#pragma once

#include "kernels/path.h"

// The plain twins of these are at::relu and at::glu.
namespace revdarts::kernels::tuned {

void relu(const Tensor& x, const Tensor& y);
void relu_backward(const Tensor& x, const Tensor& dy, const Tensor& dx);

// y = the first half of x's channels, times the sigmoid of the second half.
void glu(const Tensor& x, const Tensor& y);
void glu_backward(const Tensor& x, const Tensor& dy, const Tensor& dx);

}  // namespace revdarts::kernels::tuned
