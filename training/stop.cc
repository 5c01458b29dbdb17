#include "training/stop.h"

#include <atomic>
#include <csignal>

#include "training/ranks.h"

namespace revdarts {
namespace {

std::atomic<bool> signalled = false;

void note_signal(int number) {
  signalled = true;
  // A scheduler's SIGTERM may come twice: directly, and through the launcher.
  if (number == SIGINT) std::signal(number, SIG_DFL);
}

void handle_signals(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
}

}  // namespace

bool StopRequest::due() const {
  if (!ranks::any(signalled)) return ranks::any(clock_.seconds() >= max_seconds_);
  signalled = true;
  return true;
}

bool StopRequest::was_signalled() { return signalled; }

SignalsAsStopRequests::SignalsAsStopRequests() { handle_signals(note_signal); }

SignalsAsStopRequests::~SignalsAsStopRequests() { handle_signals(SIG_DFL); }

}  // namespace revdarts
