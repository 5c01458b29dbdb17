#pragma once

#include <limits>

#include "support/progress.h"

namespace revdarts {

// Tells a long job when to save and stop: after a time, or on a signal.
class StopRequest {
 public:
  explicit StopRequest(double max_seconds = std::numeric_limits<double>::infinity()) : max_seconds_(max_seconds) {}

  bool due() const { return was_signalled() || clock_.seconds() >= max_seconds_; }
  static bool was_signalled();

 private:
  double max_seconds_;
  Stopwatch clock_;
};

// While one lives, the first SIGINT or SIGTERM is a stop request; a second ends the process.
class SignalsAsStopRequests {
 public:
  SignalsAsStopRequests();
  SignalsAsStopRequests(const SignalsAsStopRequests&) = delete;
  SignalsAsStopRequests& operator=(const SignalsAsStopRequests&) = delete;
  ~SignalsAsStopRequests();
};

}  // namespace revdarts
