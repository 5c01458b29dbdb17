#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "support/integers.h"

// Work is cut into chunks by its shape alone, and sums are kept for each chunk and added in order. So a result has the
// same bits whichever thread takes which chunk, and however many threads there are.
namespace revdarts::kernels {

struct Chunk {
  int64_t index;
  int64_t begin;
  int64_t end;
};

// Each thread starts on its own run of chunks, whose rows the last kernel left in its cache, and then helps the others.
// Cores seldom run equally fast: they share a socket's power, or a neighbour's hyperthread.
class ChunkQueue {
 public:
  ChunkQueue(int64_t count, int64_t chunk_size)
      : count_(count),
        chunk_size_(chunk_size),
        runs_(std::min<int64_t>(divide_up(count, chunk_size), at::get_num_threads())) {
    const int64_t chunks = divide_up(count, chunk_size);
    for (int64_t i = 0; i < threads(); ++i) {
      runs_[i].next = chunks * i / threads();
      runs_[i].end = chunks * (i + 1) / threads();
    }
  }

  int64_t threads() const { return std::ssize(runs_); }

  std::optional<Chunk> take(int64_t thread) {
    for (int64_t i = 0; i < threads(); ++i) {
      Run& run = runs_[(thread + i) % threads()];
      if (run.next.load(std::memory_order_relaxed) >= run.end) continue;
      const int64_t index = run.next.fetch_add(1, std::memory_order_relaxed);
      if (index < run.end) return Chunk{index, index * chunk_size_, std::min(count_, (index + 1) * chunk_size_)};
    }
    return std::nullopt;
  }

 private:
  struct alignas(64) Run {
    std::atomic<int64_t> next;
    int64_t end = 0;
  };

  int64_t count_;
  int64_t chunk_size_;
  std::vector<Run> runs_;
};

struct Worker {
  ChunkQueue* queue;
  int64_t thread;

  std::optional<Chunk> next() const { return queue->take(thread); }
};

// Calls work(worker) on each thread, for kernels that set up scratch memory before their first chunk.
template <typename Work>
void on_each_thread(int64_t count, int64_t chunk_size, const Work& work) {
  ChunkQueue queue(count, chunk_size);
  at::parallel_for(0, queue.threads(), 1, [&](int64_t first, int64_t /*last*/) { work(Worker{&queue, first}); });
}

template <typename Work>
void for_each_chunk(int64_t count, int64_t chunk_size, const Work& work) {
  on_each_thread(count, chunk_size, [&](Worker worker) {
    while (const auto chunk = worker.next()) work(*chunk);
  });
}

}  // namespace revdarts::kernels
