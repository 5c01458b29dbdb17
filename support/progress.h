#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace indicators {
class ProgressBar;
}

namespace revdarts {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// From now on this process shows no progress.
void silence_progress();

// Writes a line to standard error, above any bar. Standard output is for results.
void log_line(std::string_view line);

template <typename... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

// Rate and time left of a long job: a bar on a terminal, an occasional plain line in a log.
class Progress {
 public:
  Progress(std::string label, int64_t done, int64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(int64_t done, std::string_view status);

 private:
  std::string label_;
  int64_t first_;
  int64_t total_;
  Stopwatch since_start_;
  Stopwatch since_shown_;
  std::unique_ptr<indicators::ProgressBar> bar_;
};

}  // namespace revdarts
