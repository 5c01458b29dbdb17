#include "training/ranks.h"

#include <ATen/Context.h>
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <utility>

#include "kernels/settings.pb.h"
#include "support/error.h"
#include "support/machine.h"
#include "support/progress.h"
#include "training/mpi/transport.h"

namespace revdarts::ranks {
namespace {

struct World {
  Transport* transport = nullptr;
  int on_machine = 1;
  int place_on_machine = 0;
  int on_same_processors = 1;
  // Each with its copy on the host. Kept here, they outlive an exception that leaves their sum under way.
  std::vector<std::pair<Tensor, Tensor>> sums;
};

World& world() {
  static World one;
  return one;
}

bool was_launched_with_others() {
  for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  return false;
}

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

void find_neighbours() {
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  const std::vector<std::string> machines = gather(machine.data());
  world().on_machine = static_cast<int>(std::ranges::count(machines, machines[own()]));
  world().place_on_machine = static_cast<int>(std::count(machines.begin(), machines.begin() + own(), machines[own()]));

  cpu_set_t processors{};
  sched_getaffinity(0, sizeof(processors), &processors);
  const std::vector<std::string> places = gather(machines[own()] + std::string(bytes_of(processors)));
  world().on_same_processors = static_cast<int>(std::ranges::count(places, places[own()]));
}

}  // namespace

void join() {
  if (!was_launched_with_others()) return;
  void* module = dlopen("librevdarts_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  if (module == nullptr) throw Error("several ranks need revdarts's MPI module (docs/building.md): {}", dlerror());
  world().transport = reinterpret_cast<decltype(&revdarts_transport)>(dlsym(module, "revdarts_transport"))();
  if (!is_first()) silence_progress();
  find_neighbours();
}

bool leave() {
  const bool first = is_first();
  if (Transport* transport = std::exchange(world(), {}).transport) transport->finish();
  return first;
}

void fail(int status, std::string_view message) {
  constexpr double kPatienceSeconds = 2;
  Transport* transport = world().transport;
  if (transport != nullptr && !transport->all_fail(kPatienceSeconds)) {
    std::cerr << fmt::format("revdarts: rank {}: {}\n", own(), message);
    transport->abort(status);
  } else if (leave()) {
    std::cerr << fmt::format("revdarts: {}\n", message);
  }
}

int count() { return world().transport != nullptr ? world().transport->count() : 1; }

int own() { return world().transport != nullptr ? world().transport->own() : 0; }

int on_this_machine() { return world().on_machine; }

void share_machine(ComputeSettings& settings) {
  if (on_this_machine() == 1) return;
  if (settings.threads() == 0) settings.set_threads(std::max(1, usable_processors() / world().on_same_processors));
  if (settings.device() == "cuda" && at::getNumGPUs() > 0) {
    settings.set_device(fmt::format("cuda:{}", world().place_on_machine % at::getNumGPUs()));
  }
}

Share share_of(int64_t things) {
  const int64_t first = things * own() / count();
  return {first, (things * (own() + 1) / count()) - first};
}

std::vector<std::string> gather(std::string_view bytes) {
  return count() > 1 ? world().transport->gather(bytes) : std::vector{std::string(bytes)};
}

bool any(bool flag) { return std::ranges::count(gather(flag ? "1" : ""), "1") > 0; }

double sum(double value) {
  double total = 0;
  for (const std::string& bytes : gather(bytes_of(value))) {
    std::memcpy(&value, bytes.data(), sizeof(value));
    total += value;
  }
  return total;
}

void on_first(const std::function<void()>& work) {
  gather("");
  if (is_first()) work();
  gather("");
}

void start_sum(const Tensor& values) {
  if (count() == 1) return;
  const Tensor& host = world().sums.emplace_back(values, values.cpu()).second;
  world().transport->start_sum({host.data_ptr<float>(), static_cast<size_t>(host.numel())});
}

void finish_sums() {
  if (count() == 1) return;
  world().transport->finish_sums();
  for (const auto& [values, host] : std::exchange(world().sums, {})) {
    if (!values.is_cpu()) values.copy_(host);
  }
}

}  // namespace revdarts::ranks
