#pragma once

#include "kernels/activations.h"
#include "kernels/adam.h"
#include "kernels/arithmetic.h"
#include "kernels/attention.h"
#include "kernels/convolution.h"
#include "kernels/cross_entropy.h"
#include "kernels/norm.h"
#include "kernels/product.h"
#include "kernels/stream.h"

// The tuned kernels for CUDA. Like those for the CPU they add in a fixed order, so a run gives the same bits again.
namespace revdarts::kernels::gpu {

decltype(tuned::relu) relu;
decltype(tuned::relu_backward) relu_backward;
decltype(tuned::glu) glu;
decltype(tuned::glu_backward) glu_backward;
decltype(tuned::adam_update) adam_update;
decltype(tuned::write_scaled) write_scaled;
decltype(tuned::add_channel_sums) add_channel_sums;
decltype(tuned::dots) dots;
decltype(tuned::attend) attend;
decltype(tuned::attend_backward) attend_backward;
decltype(tuned::unfold) unfold;
decltype(tuned::unfold_backward) unfold_backward;
decltype(tuned::dynamic_convolution) dynamic_convolution;
decltype(tuned::dynamic_convolution_backward) dynamic_convolution_backward;
decltype(tuned::cross_entropy) cross_entropy;
decltype(tuned::pooled_norm) pooled_norm;
decltype(tuned::pooled_norm_backward) pooled_norm_backward;
decltype(tuned::multiply) multiply;
decltype(tuned::add_outer_products) add_outer_products;
decltype(tuned::apply_dropout) apply_dropout;
decltype(tuned::update_stream) update_stream;
decltype(tuned::grid_checksum) grid_checksum;

}  // namespace revdarts::kernels::gpu

// The kernel of this name for the tensor's device. Only a macro can leave the GPU's unnamed in a build that has none.
#ifdef REVDARTS_CUDA
#define REVDARTS_KERNEL_OR(tensor, name, for_cpu) ((tensor).is_cuda() ? gpu::name : (for_cpu))
#else
#define REVDARTS_KERNEL_OR(tensor, name, for_cpu) (for_cpu)
#endif
#define REVDARTS_KERNEL(tensor, name) REVDARTS_KERNEL_OR(tensor, name, HWY_DYNAMIC_POINTER(name))
