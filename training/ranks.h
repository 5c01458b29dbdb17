#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/path.h"

// The processes that mpiexec or srun has started for one command. All hold the same model and take the same decisions;
// each takes a share of every batch, and the first alone writes. A lone process is one rank, and never loads MPI.
namespace revdarts::ranks {

// Joins the other ranks, if there are any. From then on only the first shows progress.
void join();
// Goes on as a lone process. Returns whether this was the first.
bool leave();
// Prints the message, once if all ranks have failed, and otherwise ends them all.
void fail(int status, std::string_view message);

int count();
int own();
inline bool is_first() { return own() == 0; }
int on_this_machine();

// Where the settings leave it open, ranks on one machine take different processors and GPUs.
void share_machine(ComputeSettings& settings);

// This rank's part of so many things, which may be none.
struct Share {
  int64_t first;
  int64_t count;
};
Share share_of(int64_t things);

// Every rank must call the following, in the same order.

// Each rank's bytes.
std::vector<std::string> gather(std::string_view bytes);
bool any(bool flag);
double sum(double value);

// The others wait before and after, so all see the same files at all times.
void on_first(const std::function<void()>& work);

// For what would come out differently on each rank, such as a time.
template <typename Message, typename Make>
Message from_first(Make make) {
  Message message = is_first() ? make() : Message();
  if (count() > 1) std::ignore = message.ParseFromString(gather(message.SerializeAsString()).front());
  return message;
}

// Adds up a contiguous float tensor, in place. It must be left alone until `finish_sums`.
void start_sum(const Tensor& values);
void finish_sums();

}  // namespace revdarts::ranks
