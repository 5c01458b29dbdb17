#pragma once

#include <cstdint>
#include <string>

// Positive numbers with units, as users type them.
namespace revdarts {

// "200ms" or "0.2s"
double parse_milliseconds(const std::string& text);
// "90", "90s", "1.5m", "8h" or "2d"
double parse_seconds(const std::string& text);
// "500000", "500K", "2.6M" or "1G"
int64_t parse_count(const std::string& text);
// "800000", "800KB", "1.5MB" or "2MiB"
int64_t parse_bytes(const std::string& text);

}  // namespace revdarts
