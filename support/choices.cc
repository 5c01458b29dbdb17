#include "support/choices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace revdarts {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  const auto folded = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = diagonal + (folded(letter) == folded(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view found, const std::vector<std::string>& allowed) {
  const auto distance = [&](const std::string& name) { return edit_distance(found, name); };
  const auto nearest = std::ranges::min_element(allowed, {}, distance);
  const bool near = nearest != allowed.end() && distance(*nearest) <= 1 + (found.size() / 4);
  return fmt::format("{}Allowed: {}", near ? fmt::format("Did you mean {}? ", *nearest) : "", fmt::join(allowed, ", "));
}

}  // namespace revdarts
