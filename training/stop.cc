#include "training/stop.h"

#include <atomic>
#include <csignal>

namespace revdarts {
namespace {

std::atomic<bool> signalled = false;

void note_signal(int number) {
  signalled = true;
  std::signal(number, SIG_DFL);
}

void handle_signals(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
}

}  // namespace

bool StopRequest::was_signalled() { return signalled; }

SignalsAsStopRequests::SignalsAsStopRequests() { handle_signals(note_signal); }

SignalsAsStopRequests::~SignalsAsStopRequests() { handle_signals(SIG_DFL); }

}  // namespace revdarts
