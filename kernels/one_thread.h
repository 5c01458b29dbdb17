#pragma once

#include <ATen/Parallel.h>
#include <omp.h>

namespace revdarts::kernels {

// While it lives, tensor work that this thread starts stays on it.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(before_); }

 private:
  // LibTorch sets a thread's count when it is first asked for it, which must not come later.
  int before_ = (at::get_num_threads(), omp_get_max_threads());
};

}  // namespace revdarts::kernels
