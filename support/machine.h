#pragma once

#include <cstdint>

namespace revdarts {

constexpr int64_t kMebibyte = int64_t{1} << 20;

// The processors that this process may use: its CPU set and quota, not the host's count.
int usable_processors();

int64_t resident_bytes();
int64_t peak_resident_bytes();

// The most that this process could hold: what it has and what is free, or the limit of its control group.
// So many processes like it share both.
int64_t memory_limit_bytes(int sharers = 1);

}  // namespace revdarts
