#pragma once

#include <bit>
#include <concepts>
#include <string>

namespace revdarts {

template <std::unsigned_integral T>
std::string little_endian(T number) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace revdarts
