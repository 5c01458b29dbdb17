#pragma once

#include <concepts>
#include <type_traits>

namespace revdarts {

// `count` must not be negative.
template <std::integral T>
constexpr T divide_up(T count, std::type_identity_t<T> by) {
  return (count + by - 1) / by;
}

template <std::integral T>
constexpr T round_up(T count, std::type_identity_t<T> multiple) {
  return divide_up(count, multiple) * multiple;
}

}  // namespace revdarts
