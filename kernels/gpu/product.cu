// Matrix products through cuBLAS, which reads channel slices in place and adds products of bfloat16 into floats.
// Its matrices are column-major, so each product here is that of the transposes.
#include <ATen/cuda/CUDAContextLight.h>
#include <cublas_v2.h>

#include "kernels/gpu/launch.cuh"

namespace revdarts::kernels::gpu {
namespace {

cudaDataType type_of(const Rows& rows) { return rows.half ? CUDA_R_16BF : CUDA_R_32F; }

struct Operand {
  Rows rows;
  bool transposed = false;

  cublasOperation_t operation() const { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }
};

// c = a * b, or c += that
void gemm(const Operand& a, const Operand& b, const Rows& c, Write write) {
  const auto size = [](int64_t value) { return c10::checked_convert<int>(value, "a matrix's size"); };
  const float one = 1;
  const float kept = write == Write::kAdd ? 1 : 0;
  const cublasStatus_t status =
      cublasGemmEx(at::cuda::getCurrentCUDABlasHandle(), b.operation(), a.operation(), size(c.width), size(c.count),
                   size(a.transposed ? a.rows.count : a.rows.width), &one, b.rows.data, type_of(b.rows),
                   size(b.rows.stride), a.rows.data, type_of(a.rows), size(a.rows.stride), &kept, c.data, type_of(c),
                   size(c.stride), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  TORCH_CHECK(status == CUBLAS_STATUS_SUCCESS, "cuBLAS failed: ", cublasGetStatusString(status));
}

}  // namespace

void multiply(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& y, Write write) {
  if (bias.defined()) {
    const View biases(bias);
    const View output(y);
    for_each_element(output, [=] __device__(int row, int c) {
      output.set(row, c, biases(0, c) + (write == Write::kAdd ? output(row, c) : 0));
    });
  }
  const Operand matrix = packed.is_contiguous() ? Operand{Rows(packed)} : Operand{Rows(packed.t()), true};
  gemm({Rows(x)}, matrix, Rows(y), bias.defined() ? Write::kAdd : write);
}

void add_outer_products(const Tensor& sum, const Tensor& left, const Tensor& right) {
  gemm({Rows(left), true}, {Rows(right)}, Rows(sum), Write::kAdd);
}

}  // namespace revdarts::kernels::gpu
