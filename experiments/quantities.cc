#include "experiments/quantities.h"

#include <charconv>
#include <cmath>
#include <map>
#include <optional>

#include "support/error.h"

namespace revdarts {
namespace {

std::optional<double> with_unit(std::string_view text, const std::map<std::string_view, double>& units) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const auto unit = units.find({rest, text.end()});
  if (error != std::errc() || unit == units.end() || !std::isfinite(number) || number <= 0) return std::nullopt;
  return number * unit->second;
}

}  // namespace

double parse_milliseconds(const std::string& text) {
  if (const auto milliseconds = with_unit(text, {{"", 1}, {"ms", 1}, {"s", 1000}})) return *milliseconds;
  throw UsageError("a latency is written like 50ms or 0.2s, not \"{}\"", text);
}

double parse_seconds(const std::string& text) {
  if (const auto seconds = with_unit(text, {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}})) return *seconds;
  throw UsageError("a time is written like 90s, 30m, 1.5h or 2d, not \"{}\"", text);
}

int64_t parse_count(const std::string& text) {
  const auto count = with_unit(text, {{"", 1}, {"k", 1e3}, {"K", 1e3}, {"m", 1e6}, {"M", 1e6}, {"G", 1e9}, {"B", 1e9}});
  if (count && *count >= 1 && *count < 1e18) return std::llround(*count);
  throw UsageError("a count is written like 500000, 500K, 2.6M or 1G, not \"{}\"", text);
}

int64_t parse_bytes(const std::string& text) {
  const auto bytes = with_unit(text, {{"", 1},
                                      {"B", 1},
                                      {"k", 1e3},
                                      {"K", 1e3},
                                      {"kB", 1e3},
                                      {"KB", 1e3},
                                      {"KiB", 0x1p10},
                                      {"M", 1e6},
                                      {"MB", 1e6},
                                      {"MiB", 0x1p20},
                                      {"G", 1e9},
                                      {"GB", 1e9},
                                      {"GiB", 0x1p30}});
  if (bytes && *bytes >= 1 && *bytes < 1e15) return std::llround(*bytes);
  throw UsageError("a size is written like 800000, 800KB, 1.5MB or 2MiB, not \"{}\"", text);
}

}  // namespace revdarts
