#include "kernels/path.h"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>
#include <regex>

#include "kernels/instruction_sets.h"
#include "kernels/settings.pb.h"
#include "support/error.h"
#include "support/machine.h"

namespace revdarts::kernels {
namespace {

at::Device parse_device(const std::string& name) {
  if (name == "cpu") return at::kCPU;
  if (!std::regex_match(name, std::regex("cuda(:(0|[1-9][0-9]?))?"))) {
    throw UsageError("the device must be cpu, cuda or cuda:N, not \"{}\"", name);
  }
  if (!at::hasCUDA()) {
    throw Error("--device {} needs a GPU and a build against a CUDA LibTorch (docs/building.md). Use --device cpu",
                name);
  }
  const at::Device device(name);
  if (const int count = static_cast<int>(at::getNumGPUs()); device.index() >= count) {
    throw Error("--device {} was asked for, but this machine has {} GPUs", name, count);
  }
  at::Context& context = at::globalContext();
  context.lazyInitDevice(at::kCUDA);
  if (device.has_index()) at::accelerator::setDeviceIndex(device.index());
  // The same seed must give the same bits. And cuDNN's attention would compile a kernel for each shape of batch.
  context.setDeterministicAlgorithms(true, /*warn_only=*/false);
  context.setDeterministicFillUninitializedMemory(false);
  context.setSDPUseCuDNN(false);
  return device;
}

bool has_bfloat16(const at::Device& device) {
  // That hook is LibTorch's one test for compute capability 8 that needs no CUDA headers.
  return device.is_cpu() ? cpu_has_bfloat16() : at::detail::getCUDAHooks().supportsBFloat16RNNWithCuDNN();
}

Path make_path(const ComputeSettings& settings, const at::Device& device, bool bfloat16) {
  const bool tuned = settings.tuned() && (!bfloat16 || has_bfloat16(device));
  return {.device = device,
          .type = bfloat16 ? at::kBFloat16 : at::kFloat,
          .tuned = tuned,
          .integers = tuned && device.is_cpu() && settings.precision() == ComputeSettings::AUTO};
}

}  // namespace

std::string Path::description() const {
  const std::string own = device.is_cpu() ? current_instruction_set() : "CUDA";
  return fmt::format("{} on {}, {} kernels", type == at::kBFloat16 ? "bf16" : "fp32", device.str(),
                     tuned ? own : "plain");
}

Path training_path(const ComputeSettings& settings) {
  const at::Device device = parse_device(settings.device());
  const bool chosen = settings.precision() != ComputeSettings::AUTO;
  return make_path(settings, device, chosen ? settings.precision() == ComputeSettings::BF16 : has_bfloat16(device));
}

Path inference_path(const ComputeSettings& settings) {
  return make_path(settings, parse_device(settings.device()), settings.precision() == ComputeSettings::BF16);
}

bool cpu_has_bfloat16() {
  constexpr auto kNeeded = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & kNeeded) == kNeeded;
}

int use_threads(const ComputeSettings& settings) {
  const int threads = settings.threads() > 0 ? settings.threads() : usable_processors();
  at::set_num_threads(threads);
  return threads;
}

int64_t memory_limit_bytes(const Path& path, int sharers) {
  if (path.device.is_cpu()) return revdarts::memory_limit_bytes(sharers);
  return static_cast<int64_t>(at::accelerator::getMemoryInfo(at::accelerator::getDeviceIndex()).second);
}

int64_t peak_gpu_bytes(const Path& path) {
  if (path.device.is_cpu()) return 0;
  return at::accelerator::getDeviceStats(at::accelerator::getDeviceIndex()).allocated_bytes.front().peak;
}

Tensor empty_channels(const Tensor& x, int64_t channels, const at::TensorOptions& options) {
  at::DimVector shape(x.sizes());
  shape.back() = channels;
  return at::empty(shape, options);
}

}  // namespace revdarts::kernels
