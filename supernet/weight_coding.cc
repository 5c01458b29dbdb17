#include "supernet/weight_coding.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "kernels/quantization.h"
#include "support/integers.h"

namespace revdarts {
namespace {

using kernels::Quantized;

int64_t bytes_for(int64_t count, int bits) { return divide_up(count * bits, 8); }

int64_t masked_bytes(const Parameter& parameter, int64_t kept) {
  return bytes_for(parameter.size(), 1) + bytes_for(kept, parameter.bits);
}

Shape groups_of(const Parameter& parameter) {
  const int64_t size = Quantized::group_size(parameter.shape[1], parameter.bits);
  return {divide_up(parameter.size(), size), size};
}

int zero_code(int bits) { return 1 << (bits - 1); }

// Numbers below 2^bits, the first in the lowest bits of a byte.
void put_codes(Hdf5Writer& file, const std::string& name, const Tensor& codes, int bits) {
  const int64_t bytes = bytes_for(codes.numel(), bits);
  const Tensor rows =
      at::constant_pad_nd(codes.to(at::kInt), {0, (bytes * 8 / bits) - codes.numel()}).view({bytes, 8 / bits});
  const Tensor packed = rows.bitwise_left_shift(at::arange(0, 8, bits, at::kInt)).sum(1).to(at::kByte);
  file.put(name, packed.const_data_ptr<uint8_t>(), {bytes});
}

Tensor get_codes(const Hdf5Reader& file, const std::string& name, int64_t count, int bits) {
  const Tensor packed = at::empty({bytes_for(count, bits), 1}, at::kByte);
  file.get(name, packed.data_ptr<uint8_t>(), {packed.numel()});
  const Tensor shifted = packed.to(at::kInt).bitwise_right_shift(at::arange(0, 8, bits, at::kInt));
  return shifted.bitwise_and((1 << bits) - 1).flatten().narrow(0, 0, count);
}

void write_compact(Hdf5Writer& file, const Parameter& parameter, const Tensor& matrix) {
  Tensor values = matrix.flatten();
  if (parameter.bits < 32) {
    const auto [integers, scales] = Quantized::of(matrix, parameter.bits);
    file.put("scales/" + parameter.name, scales.view(at::kShort).const_data_ptr<int16_t>(), {scales.numel()});
    values = integers.flatten().narrow(0, 0, parameter.size());
  }
  const Tensor kept = values != 0;
  if (parameter.sparsity > 0 &&
      masked_bytes(parameter, kept.sum().item<int64_t>()) < bytes_for(parameter.size(), parameter.bits)) {
    put_codes(file, "masks/" + parameter.name, kept, 1);
    values = values.masked_select(kept);
  }
  const std::string name = "weights/" + parameter.name;
  if (parameter.bits == 32) return file.put(name, values.const_data_ptr<float>(), {values.numel()});
  put_codes(file, name, values.to(at::kInt) + zero_code(parameter.bits), parameter.bits);
}

Tensor read_compact(const Hdf5Reader& file, const Parameter& parameter) {
  const std::string mask = "masks/" + parameter.name;
  const Tensor kept = file.has(mask) ? get_codes(file, mask, parameter.size(), 1).to(at::kBool) : Tensor();
  const int64_t count = kept.defined() ? kept.sum().item<int64_t>() : parameter.size();
  const std::string name = "weights/" + parameter.name;
  Tensor values = at::empty({count});
  if (parameter.bits == 32) {
    file.get(name, values.data_ptr<float>(), {count});
  } else {
    values.copy_(get_codes(file, name, count, parameter.bits) - zero_code(parameter.bits));
  }
  if (kept.defined()) values = at::zeros({parameter.size()}).masked_scatter_(kept, values);
  if (parameter.bits == 32) return values.view(parameter.shape);

  const Shape groups = groups_of(parameter);
  const Quantized quantized{at::zeros(groups, at::kChar), at::empty({groups[0], 1}, at::kBFloat16)};
  quantized.integers.view(-1).narrow(0, 0, parameter.size()).copy_(values);
  file.get("scales/" + parameter.name, quantized.scales.view(at::kShort).data_ptr<int16_t>(), {groups[0]});
  return quantized.matrix(parameter.shape);
}

}  // namespace

void write_weights(Hdf5Writer& file, const ParameterSet& weights) {
  const Tensor whole = weights.values().to(at::kCPU, at::kFloat);
  for (const Parameter& parameter : weights.all()) {
    const Tensor floats = ParameterSet::part(whole, parameter);
    parameter.is_compact() ? write_compact(file, parameter, floats)
                           : file.put("weights/" + parameter.name, floats.const_data_ptr<float>(), parameter.shape);
  }
}

void read_weights(const Hdf5Reader& file, const ParameterSet& weights) {
  weights.fill(weights.values(), [&](const Parameter& parameter, const Tensor& floats) {
    parameter.is_compact() ? void(floats.copy_(read_compact(file, parameter)))
                           : file.get("weights/" + parameter.name, floats.data_ptr<float>(), parameter.shape);
  });
}

int64_t stored_bytes(const Parameter& parameter) {
  const int64_t scales = parameter.bits < 32 ? bytes_for(groups_of(parameter)[0], 16) : 0;
  return scales + std::min(bytes_for(parameter.size(), parameter.bits),
                           masked_bytes(parameter, parameter.size() - parameter.pruned_count()));
}

}  // namespace revdarts
