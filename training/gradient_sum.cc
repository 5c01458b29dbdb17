#include "training/gradient_sum.h"

#include "training/ranks.h"

namespace revdarts {

void GradientSum::start(Extent part) {
  if (!set_->trainable() || part.begin >= part.end) return;
  started_.emplace(part.begin, part.end);
  ranks::start_sum(set_->gradients().view(-1).slice(0, part.begin, part.end));
}

void GradientSum::start_rest() {
  if (!set_->trainable()) return;
  int64_t done = 0;
  for (const auto& [begin, end] : std::map(started_)) start({std::exchange(done, end), begin});
  start({done, set_->gradients().numel()});
}

}  // namespace revdarts
