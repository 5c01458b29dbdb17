#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace revdarts {

// All that the ranks need of MPI. Loading that library takes as long as LibTorch and installs signal handlers, so it is
// behind a module that only a launched rank loads.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  virtual int own() const = 0;
  virtual int count() const = 0;

  virtual std::vector<std::string> gather(std::string_view bytes) = 0;
  // In place. It returns at once, and moves the earlier sums on.
  virtual void start_sum(std::span<float> values) = 0;
  virtual void finish_sums() = 0;

  // Whether all the others call this too within so many seconds, with no sum under way.
  virtual bool all_fail(double seconds) = 0;
  virtual void finish() = 0;
  virtual void abort(int status) = 0;
};

}  // namespace revdarts

// The module's one symbol. The result lives as long as the process.
extern "C" revdarts::Transport* revdarts_transport();
