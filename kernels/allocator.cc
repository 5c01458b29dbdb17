#include "kernels/allocator.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/zeros.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <mimalloc.h>

#include <new>

namespace revdarts::kernels {
namespace {

// AddressSanitizer knows the bounds only of what its own allocator gave out.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

// Up to this size, mimalloc keeps blocks in pages that come and go. Among the large tensors those would split the room
// that every node reuses, and the peak would creep up with depth. So they have an arena of their own, until it is full.
constexpr size_t kSmallBytes = size_t{512} << 10;
constexpr size_t kSmallArenaBytes = size_t{256} << 20;

void* allocate_small(size_t bytes) {
  static mi_arena_id_t arena{};
  static const bool reserved = mi_reserve_os_memory_ex(kSmallArenaBytes, /*commit=*/false, /*allow_large=*/false,
                                                       /*exclusive=*/true, &arena) == 0;
  thread_local mi_heap_t* const heap = reserved ? mi_heap_new_in_arena(arena) : nullptr;
  return heap != nullptr ? mi_heap_malloc_aligned(heap, bytes, c10::gAlignment) : nullptr;
}

class ReusingAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* data = bytes <= kSmallBytes ? allocate_small(bytes) : nullptr;
    if (data == nullptr) data = mi_malloc_aligned(bytes, c10::gAlignment);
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
  if (kSanitized) return;
  static ReusingAllocator allocator;
  mi_option_set(mi_option_purge_delay, -1);
  c10::SetCPUAllocator(&allocator, /*priority=*/1);
}

}  // namespace revdarts::kernels
