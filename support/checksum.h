#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace revdarts {

// A 64-bit digest of a sequence of byte strings. Their borders count: "ab", "c" differs from "a", "bc".
class Checksum {
 public:
  Checksum& add(std::span<const std::byte> bytes);
  Checksum& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }

  uint64_t value() const { return value_; }
  std::string hex() const;

 private:
  uint64_t value_ = 0;
};

}  // namespace revdarts
