#include "support/machine.h"

#include <oneapi/tbb/info.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "support/error.h"

namespace revdarts {
namespace {

int64_t kernel_figure(const char* file, std::string_view label) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(label)) return std::stoll(line.substr(label.size())) * 1024;
  }
  throw Error("cannot read {} from {}", label, file);
}

}  // namespace

int usable_processors() { return tbb::info::default_concurrency(); }

int64_t resident_bytes() { return kernel_figure("/proc/self/status", "VmRSS:"); }

int64_t peak_resident_bytes() { return kernel_figure("/proc/self/status", "VmHWM:"); }

int64_t memory_limit_bytes() {
  int64_t limit = resident_bytes() + kernel_figure("/proc/meminfo", "MemAvailable:");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    // A scheduler sets the limit on the job's group, above the process's own.
    std::filesystem::path group = "/sys/fs/cgroup";
    for (const auto& part : std::filesystem::path(line.substr(3))) {
      group /= part.relative_path();
      if (int64_t bytes = 0; std::ifstream(group / "memory.max") >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

}  // namespace revdarts
