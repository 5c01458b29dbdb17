// Products in bf16, and all gradients of weights, go through oneDNN. Its kernels are compiled for one shape and take
// about 300 KiB each, and batches come in thousands of shapes. So positions are cut into pieces of two sizes.
#include "kernels/product.h"

#include <malloc.h>

#include <bit>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/gpu/kernels.h"
#include "kernels/one_thread.h"
#include "kernels/tuned/float_product.h"
#include "kernels/tuned/parallel.h"
#include "kernels/tuned/pieces.h"

namespace revdarts::kernels {
namespace {

using Description = dnnl::memory::desc;
using Type = dnnl::memory::data_type;

constexpr int64_t kLargestPiece = 256;
constexpr int64_t kSmallestChunk = 32;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

dnnl::stream& stream() {
  thread_local dnnl::stream own(engine());
  return own;
}

Type type_of(bool half) { return half ? Type::bf16 : Type::f32; }

// The layout in which oneDNN likes a [k, n] right-hand side in bf16.
const Description& packed_layout(int64_t k, int64_t n) {
  thread_local std::map<std::pair<int64_t, int64_t>, Description> layouts;
  Description& layout = layouts[{k, n}];
  if (layout.is_zero()) {
    using Tag = dnnl::memory::format_tag;
    const OneThread one_thread;
    layout = dnnl::matmul::primitive_desc(engine(), {{kLargestPiece, k}, Type::bf16, Tag::ab},
                                          {{k, n}, Type::bf16, Tag::any}, {{kLargestPiece, n}, Type::f32, Tag::ab})
                 .weights_desc();
  }
  return layout;
}

// c[m, n] = a[m, k] * b[k, n]
struct Problem {
  int64_t m;
  int64_t k;
  int64_t n;
  int64_t a_row_stride;
  int64_t a_column_stride;
  int64_t b_row_stride;  // 0: packed
  int64_t c_row_stride;
  bool half_operands;
  bool half_result;
  bool has_bias;
  Write write;

  auto operator<=>(const Problem&) const = default;
};

class Kernel {
 public:
  explicit Kernel(const Problem& p) {
    const Type type = type_of(p.half_operands);
    const Description a({p.m, p.k}, type, dnnl::memory::dims{p.a_row_stride, p.a_column_stride});
    const Description b = p.b_row_stride == 0 ? packed_layout(p.k, p.n)
                                              : Description({p.k, p.n}, type, dnnl::memory::dims{p.b_row_stride, 1});
    const Description c({p.m, p.n}, type_of(p.half_result), dnnl::memory::dims{p.c_row_stride, 1});
    const Description bias =
        p.has_bias ? Description({1, p.n}, Type::f32, dnnl::memory::format_tag::ab) : Description();
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (p.write == Write::kAdd) {
      dnnl::post_ops add;
      add.append_sum();
      attributes.set_post_ops(add);
    }
    // oneDNN plans a kernel for as many threads as OpenMP offers when it is made. Ours each run on one.
    const OneThread one_thread;
    const dnnl::matmul::primitive_desc plan(engine(), a, b, bias, c, attributes);
    matmul_ = dnnl::matmul(plan);
    scratch_bytes_ = plan.scratchpad_desc().get_size();
    for (const auto& [role, description] : {std::pair{DNNL_ARG_SRC, a},
                                            {DNNL_ARG_WEIGHTS, b},
                                            {DNNL_ARG_BIAS, bias},
                                            {DNNL_ARG_DST, c},
                                            {DNNL_ARG_SCRATCHPAD, plan.scratchpad_desc()}}) {
      arguments_.emplace(role, dnnl::memory(description, engine(), nullptr));
    }
  }

  void run(void* a, void* b, void* bias, void* c) {
    thread_local std::vector<std::byte> scratch;
    if (scratch.size() < scratch_bytes_) scratch.resize(scratch_bytes_);
    arguments_[DNNL_ARG_SRC].set_data_handle(a);
    arguments_[DNNL_ARG_WEIGHTS].set_data_handle(b);
    arguments_[DNNL_ARG_BIAS].set_data_handle(bias);
    arguments_[DNNL_ARG_DST].set_data_handle(c);
    arguments_[DNNL_ARG_SCRATCHPAD].set_data_handle(scratch.data());
    matmul_.execute(stream(), arguments_);
  }

 private:
  dnnl::matmul matmul_;
  size_t scratch_bytes_;
  std::unordered_map<int, dnnl::memory> arguments_;
};

std::map<Problem, Kernel>& compiled_kernels() {
  thread_local std::map<Problem, Kernel> kernels;
  return kernels;
}

Kernel& kernel_for(const Problem& problem) { return compiled_kernels().try_emplace(problem, problem).first->second; }

// A power of two that gives threads a few chunks to share, if that leaves each large enough to run at full speed.
int64_t chunk_size(int64_t count, int64_t largest) {
  return std::clamp(static_cast<int64_t>(std::bit_floor<uint64_t>(count / 4)), kSmallestChunk, largest);
}

void multiply_in_pieces(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& y, Write write) {
  const Rows input(x);
  const Rows output(y);
  float* biases = bias.defined() ? bias.data_ptr<float>() : nullptr;
  const int64_t granule = input.count < kSmallestChunk ? 1 : kSmallestChunk;
  const PaddedRows from(input, granule);
  const PaddedRows to(output, granule);
  const int64_t large = chunk_size(input.count, 128);
  for_each_chunk(from.count(), large, [&](Chunk chunk) {
    from.for_each_piece(chunk.begin, chunk.end, large, [&](int64_t first, int64_t size) {
      const Problem problem{.m = size,
                            .k = input.width,
                            .n = output.width,
                            .a_row_stride = input.stride,
                            .a_column_stride = 1,
                            .b_row_stride = 0,
                            .c_row_stride = output.stride,
                            .half_operands = true,
                            .half_result = output.half,
                            .has_bias = biases != nullptr,
                            .write = write};
      kernel_for(problem).run(from[first].data, packed.data_ptr(), biases, to[first].data);
    });
  });
  to.copy_back();
}

// Threads share out the longer side of the result, so none needs a copy of it and the order of summation is fixed.
void add_outer_products_in_pieces(const Tensor& sum, const Tensor& left, const Tensor& right) {
  const Rows result(sum);
  const Rows a(left);
  const Rows b(right);
  const PaddedRows padded_a(a, kLargestPiece / 4);
  const PaddedRows padded_b(b, kLargestPiece / 4);
  const bool by_rows = a.width > b.width;
  const int64_t longer = std::max(a.width, b.width);
  for_each_chunk(longer, chunk_size(longer, 256), [&](Chunk block) {
    const int64_t width = block.end - block.begin;
    const int64_t row = by_rows ? block.begin : 0;
    const int64_t column = by_rows ? 0 : block.begin;
    padded_a.for_each_piece(0, padded_a.count(), kLargestPiece, [&](int64_t first, int64_t size) {
      const Problem problem{.m = by_rows ? width : a.width,
                            .k = size,
                            .n = by_rows ? b.width : width,
                            .a_row_stride = 1,
                            .a_column_stride = a.stride,
                            .b_row_stride = b.stride,
                            .c_row_stride = result.stride,
                            .half_operands = a.half,
                            .half_result = false,
                            .has_bias = false,
                            .write = Write::kAdd};
      kernel_for(problem).run((padded_a[first] + row).data, (padded_b[first] + column).data, nullptr,
                              (result[row] + column).data);
    });
  });
}

}  // namespace

void forget_product_kernels() {
  const int capacity = dnnl::get_primitive_cache_capacity();
  dnnl::set_primitive_cache_capacity(0);
  dnnl::set_primitive_cache_capacity(capacity);
#pragma omp parallel
  compiled_kernels().clear();
  // They lay scattered over the heap, which would otherwise keep their pages.
  malloc_trim(0);
}

int64_t tuned::packed_bytes(int64_t in, int64_t out, at::ScalarType type) {
  if (type == at::kFloat) return floats::Layout{in, out}.size() * int64_t{sizeof(float)};
  return static_cast<int64_t>(packed_layout(in, out).get_size());
}

void tuned::pack(const Tensor& matrix, at::ScalarType type, const Tensor& packed) {
  if (type == at::kFloat) return floats::pack(matrix, packed);
  dnnl::memory from({matrix.sizes().vec(), Type::f32, matrix.strides().vec()}, engine(), matrix.data_ptr<float>());
  dnnl::memory to(packed_layout(matrix.size(0), matrix.size(1)), engine(), packed.data_ptr());
  dnnl::reorder(from, to).execute(stream(), from, to);
}

void tuned::multiply(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& y, Write write) {
  const auto on_cpu = x.scalar_type() == at::kFloat ? floats::multiply : multiply_in_pieces;
  REVDARTS_KERNEL_OR(x, multiply, on_cpu)(x, packed, bias, y, write);
}

void tuned::add_outer_products(const Tensor& sum, const Tensor& left, const Tensor& right) {
  REVDARTS_KERNEL_OR(sum, add_outer_products, add_outer_products_in_pieces)(sum, left, right);
}

}  // namespace revdarts::kernels
