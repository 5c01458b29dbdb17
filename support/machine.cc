#include "support/machine.h"

#include <oneapi/tbb/info.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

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

// A scheduler sets the limit on the job's control group, which may lie above the process's own.
int64_t group_limit(std::string_view controller, std::filesystem::path group, const char* file) {
  int64_t limit = std::numeric_limits<int64_t>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const size_t found = line.find(controller);
    if (found == std::string::npos) continue;
    for (const auto& part : std::filesystem::path(line.substr(found + controller.size()))) {
      group /= part.relative_path();
      if (int64_t bytes = 0; std::ifstream(group / file) >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

}  // namespace

int usable_processors() { return tbb::info::default_concurrency(); }

int64_t resident_bytes() { return kernel_figure("/proc/self/status", "VmRSS:"); }

int64_t peak_resident_bytes() { return kernel_figure("/proc/self/status", "VmHWM:"); }

int64_t memory_limit_bytes(int sharers) {
  int64_t limit = resident_bytes() + (kernel_figure("/proc/meminfo", "MemAvailable:") / sharers);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit space{}; getrlimit(resource, &space) == 0 && std::cmp_less(space.rlim_cur, limit)) {
      limit = static_cast<int64_t>(space.rlim_cur);
    }
  }
  // The ranks of a job are in one group, so they share its limit too.
  const int64_t of_group = std::min(group_limit("::", "/sys/fs/cgroup", "memory.max"),
                                    group_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"));
  return std::min(limit, of_group / sharers);
}

}  // namespace revdarts
