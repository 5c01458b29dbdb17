#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace revdarts {

// This program again, with other arguments, and with its output added to a file.
struct Job {
  std::string name;
  std::vector<std::string> arguments;
  std::filesystem::path log;
};

// Runs the jobs in order, `at_once` side by side, and returns whether all have run to their end. Once `stop` says so,
// or a job fails, no more are started and the others get SIGTERM, as they do if this process dies. A failure is thrown.
bool run_jobs(const std::vector<Job>& jobs, int at_once, const std::function<bool()>& stop);

}  // namespace revdarts
