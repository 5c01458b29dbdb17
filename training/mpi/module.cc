#include <mpi.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <thread>

#include "training/mpi/transport.h"

namespace revdarts {
namespace {

bool are_done(std::span<MPI_Request> requests) {
  std::vector<MPI_Status> statuses(requests.size());
  int done = 0;
  MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, statuses.data());
  return done != 0;
}

// MPI's own waiting never yields, which starves the awaited rank where two share a processor.
bool wait_for(std::span<MPI_Request> requests, double seconds = std::numeric_limits<double>::infinity()) {
  for (const double start = MPI_Wtime(); !are_done(requests); std::this_thread::yield()) {
    if (MPI_Wtime() - start > seconds) return false;
  }
  return true;
}

class Mpi final : public Transport {
 public:
  Mpi() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Comm_dup(MPI_COMM_WORLD, &failures_);
  }

  int own() const override { return own_; }
  int count() const override { return count_; }

  std::vector<std::string> gather(std::string_view bytes) override {
    const auto size = static_cast<int>(bytes.size());
    std::vector<int> sizes(count_);
    MPI_Request request{};
    MPI_Iallgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
    wait_for({&request, 1});
    std::vector<int> starts(count_);
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    std::string joined(starts.back() + sizes.back(), 0);
    if (!joined.empty()) {
      MPI_Iallgatherv(bytes.begin(), size, MPI_BYTE, joined.data(), sizes.data(), starts.data(), MPI_BYTE,
                      MPI_COMM_WORLD, &request);
      wait_for({&request, 1});
    }
    std::vector<std::string> each(count_);
    for (int rank = 0; rank < count_; ++rank) each[rank] = joined.substr(starts[rank], sizes[rank]);
    return each;
  }

  void start_sum(std::span<float> values) override {
    // MPI holds a copy of each message.
    constexpr size_t kMostAtOnce = size_t{1} << 22;
    for (size_t first = 0; first < values.size(); first += kMostAtOnce) {
      const auto size = static_cast<int>(std::min(kMostAtOnce, values.size() - first));
      MPI_Iallreduce(MPI_IN_PLACE, &values[first], size, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &sums_.emplace_back());
    }
    if (are_done(sums_)) sums_.clear();
  }

  void finish_sums() override {
    wait_for(sums_);
    sums_.clear();
  }

  bool all_fail(double seconds) override {
    if (!sums_.empty()) return false;
    MPI_Request request{};
    MPI_Ibarrier(failures_, &request);
    return wait_for({&request, 1}, seconds);
  }

  void finish() override {
    MPI_Comm_free(&failures_);
    MPI_Finalize();
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  int own_ = 0;
  int count_ = 1;
  MPI_Comm failures_{};  // apart, since the others may be waiting in anything
  std::vector<MPI_Request> sums_;
};

}  // namespace
}  // namespace revdarts

revdarts::Transport* revdarts_transport() {
  static revdarts::Mpi mpi;
  return &mpi;
}
