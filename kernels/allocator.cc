#include "kernels/allocator.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/zeros.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <mimalloc.h>

#include <new>

namespace revdarts::kernels {
namespace {

class ReusingAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* data = mi_malloc_aligned(bytes, c10::gAlignment);
    if (data == nullptr) throw std::bad_alloc();
    return {data, data, mi_free, c10::Device(c10::DeviceType::CPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return mi_free; }

  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
};

Tensor lasting(at::IntArrayRef shape, at::ScalarType type) {
  return at::detail::empty_generic(shape, c10::GetDefaultCPUAllocator(), c10::DispatchKeySet(c10::DispatchKey::CPU),
                                   type, std::nullopt);
}

}  // namespace

Tensor lasting_bytes(int64_t count) { return lasting({count}, at::kByte); }

Tensor lasting_zeros(at::IntArrayRef shape, const at::TensorOptions& options) {
  return options.device().is_cpu() ? lasting(shape, options.dtype().toScalarType()).zero_() : at::zeros(shape, options);
}

void reuse_tensor_memory() {
  static ReusingAllocator allocator;
  mi_option_set(mi_option_purge_delay, -1);
  c10::SetCPUAllocator(&allocator, /*priority=*/1);
}

}  // namespace revdarts::kernels
