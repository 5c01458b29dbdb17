#include "support/checksum.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace revdarts {

Checksum& Checksum::add(std::span<const std::byte> bytes) {
  value_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), value_);
  return *this;
}

std::string Checksum::hex() const { return fmt::format("{:016x}", value_); }

}  // namespace revdarts
