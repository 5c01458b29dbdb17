#pragma once

#include <limits>

#include "support/progress.h"

namespace revdarts {

// Tells a long job when to save and stop: after a time, or on a signal.
class StopRequest {
 public:
  explicit StopRequest(double max_seconds = std::numeric_limits<double>::infinity()) : max_seconds_(max_seconds) {}

  // On any rank. All must ask together.
  bool due() const;
  static bool was_signalled();

 private:
  double max_seconds_;
  Stopwatch clock_;
};

// While one lives, SIGINT and SIGTERM are stop requests. A second SIGINT ends the process.
class SignalsAsStopRequests {
 public:
  SignalsAsStopRequests();
  SignalsAsStopRequests(const SignalsAsStopRequests&) = delete;
  SignalsAsStopRequests& operator=(const SignalsAsStopRequests&) = delete;
  ~SignalsAsStopRequests();
};

}  // namespace revdarts
