#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace revdarts {

// A failure that the user can act on. Its text says what was expected, what was found, where, and what to do.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The command or its settings are wrong, whatever the files hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace revdarts
