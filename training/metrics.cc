#include "training/metrics.h"

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/atomic_file.h"
#include "support/error.h"

namespace revdarts {

MetricsFile::MetricsFile(std::filesystem::path path, int64_t bytes)
    : path_(std::move(path)), stream_(path_, std::ios::app) {
  if (!stream_) throw Error("cannot write {}: {}", path_.string(), std::strerror(errno));
  if (std::cmp_greater(std::filesystem::file_size(path_), bytes)) std::filesystem::resize_file(path_, bytes);
}

void MetricsFile::append(const Json& line) {
  stream_ << line.dump() + '\n' << std::flush;
  if (!stream_) throw Error("cannot write {}: {}", path_.string(), std::strerror(errno));
}

int64_t MetricsFile::sync() const {
  sync_to_disk(path_);
  return static_cast<int64_t>(std::filesystem::file_size(path_));
}

}  // namespace revdarts
