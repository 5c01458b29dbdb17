#include <csignal>
#include <cstdio>
#include <exception>
#include <iostream>

#include "experiments/commands/commands.h"
#include "kernels/allocator.h"
#include "training/ranks.h"

namespace {

int fail(int status, const char* message) {
  revdarts::ranks::fail(status, message);
  return status;
}

}  // namespace

int main(int count, char** words) {
  // A file size limit should fail a write, as a full disk does, not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    revdarts::kernels::reuse_tensor_memory();
    revdarts::run_command_line({words + 1, words + count});
    return std::cout.flush() ? 0 : fail(1, "cannot write to standard output");
  } catch (const revdarts::UsageError& error) {
    return fail(2, error.what());
  } catch (const c10::Error& error) {
    return fail(1, error.what_without_backtrace());
  } catch (const std::bad_alloc&) {
    return fail(1, "out of memory");
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}
