#include "support/progress.h"

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

namespace revdarts {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";
constexpr double kBarSeconds = 0.2;
constexpr double kLogSeconds = 20;

bool silent = false;

bool on_terminal() { return !silent && isatty(STDERR_FILENO) == 1; }

std::string clock_time(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

void silence_progress() { silent = true; }

void log_line(std::string_view line) {
  if (!silent) std::cerr << fmt::format("{}{}\n", on_terminal() ? kEraseLine : "", line);
}

Progress::Progress(std::string label, int64_t done, int64_t total)
    : label_(std::move(label)), first_(done), total_(total) {
  if (!on_terminal()) return;
  namespace option = indicators::option;
  bar_ = std::make_unique<indicators::ProgressBar>(option::BarWidth{12}, option::PrefixText{label_ + " "},
                                                   option::MaxProgress{total}, option::Stream{std::cerr});
}

Progress::~Progress() {
  if (bar_) std::cerr << kEraseLine;
}

void Progress::update(int64_t done, std::string_view status) {
  if (done == total_ || since_shown_.seconds() < (bar_ ? kBarSeconds : kLogSeconds)) return;
  since_shown_ = {};
  const double rate = static_cast<double>(done - first_) / since_start_.seconds();
  const std::string text = fmt::format("{}/{}, {:.1f}/s, {} left, {}", done, total_, rate,
                                       clock_time(static_cast<double>(total_ - done) / rate), status);
  if (!bar_) return log("{} {}", label_, text);
  bar_->set_option(indicators::option::PostfixText{text});
  bar_->set_progress(done);
}

}  // namespace revdarts
