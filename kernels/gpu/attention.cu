// A block takes one head of one sentence, whole, in shared memory. LibTorch's fused attention is made for long
// sequences and pads short ones to its tiles; it takes over where a head does not fit.
#include "kernels/gpu/launch.cuh"

namespace revdarts::kernels::gpu {
namespace {

constexpr size_t kSharedBytes = size_t{48} << 10;
constexpr int kWarps = 4;

__device__ int thread_number() { return static_cast<int>((threadIdx.y * kWarp) + threadIdx.x); }
constexpr int kThreads = kWarps * kWarp;

// One head's channels of some positions, in fours.
struct Tile {
  float4* data;
  int pitch;

  __device__ float4& operator()(int position, int four) const { return data[(position * pitch) + four]; }
};

// A number for each query and key.
struct Scores {
  float* data;
  int row_step;
  int column_step;

  __device__ float& operator()(int row, int column) const { return data[(row * row_step) + (column * column_step)]; }
  __device__ Scores transposed() const { return {data, column_step, row_step}; }
};

struct Problem {
  explicit Problem(const Attention& attention)
      : queries(attention.queries),
        keys(attention.keys),
        values(attention.values),
        lengths(attention.key_lengths, attention.keys.size(1)),
        query_time(static_cast<int>(attention.queries.size(1))),
        key_time(static_cast<int>(attention.keys.size(1))),
        heads(static_cast<int>(attention.heads)),
        head_width(queries.width() / heads),
        fours((head_width + 3) / 4),
        scale(1 / std::sqrt(static_cast<float>(head_width))),
        causal(attention.causal) {}

  // Odd pitches spread a column over the banks.
  __host__ __device__ int tile_pitch() const { return fours | 1; }
  __host__ __device__ int score_pitch() const { return key_time | 1; }

  // The backward pass has a second tile of queries and a second set of scores, for their gradients.
  Grid grid(int query_sets) const {
    const size_t tiles = sizeof(float4) * tile_pitch() * ((query_sets * query_time) + (2 * key_time));
    const size_t scores = sizeof(float) * score_pitch() * query_sets * query_time;
    return {dim3(queries.count() / query_time * heads), kWarps, tiles + scores};
  }

  View queries;
  View keys;
  View values;
  SentenceLengths lengths;
  int query_time;
  int key_time;
  int heads;
  int head_width;
  int fours;
  float scale;
  bool causal;
};

// The steps of one block. The caller synchronises between them.
class Head {
 public:
  __device__ Head(const Problem& problem, float4* shared)
      : p_(problem),
        sentence_(static_cast<int>(blockIdx.x) / problem.heads),
        channel_(static_cast<int>(blockIdx.x) % problem.heads * problem.head_width),
        length_(static_cast<int>(problem.lengths[sentence_])),
        free_(shared) {}

  __device__ Tile read(const View& view, int time) {
    const Tile tile{free_, p_.tile_pitch()};
    free_ += time * tile.pitch;
    for (int i = thread_number(); i < time * p_.fours; i += kThreads) {
      const int row = (sentence_ * time) + (i / p_.fours);
      const int c = i % p_.fours * 4;
      const auto at = [&](int j) { return c + j < p_.head_width ? view(row, channel_ + c + j) : 0; };
      tile(i / p_.fours, i % p_.fours) = {at(0), at(1), at(2), at(3)};
    }
    return tile;
  }

  // They lie behind the tiles, so all of those must have been read.
  __device__ Scores scores(int number) const {
    return {reinterpret_cast<float*>(free_) + (number * p_.query_time * p_.score_pitch()), p_.score_pitch(), 1};
  }

  __device__ int seen_by(int query) const { return p_.causal ? query + 1 : length_; }

  // Zero for the keys that a query does not see.
  __device__ void compare(Tile of_queries, Tile of_keys, float factor, Scores result) const {
    for (int i = thread_number(); i < p_.query_time * p_.key_time; i += kThreads) {
      const int query = i / p_.key_time;
      const int key = i % p_.key_time;
      const int fours = key < seen_by(query) ? p_.fours : 0;
      float sum = 0;
      for (int four = 0; four < fours; ++four) {
        const float4 a = of_queries(query, four);
        const float4 b = of_keys(key, four);
        sum += (a.x * b.x) + (a.y * b.y) + (a.z * b.z) + (a.w * b.w);
      }
      result(query, key) = sum * factor;
    }
  }

  __device__ void softmax(Scores weights, int query) const {
    const int seen = seen_by(query);
    float largest = kLowest;
    for (int key = 0; key < seen; ++key) largest = fmaxf(largest, weights(query, key));
    float total = 0;
    for (int key = 0; key < seen; ++key) total += weights(query, key) = expf(weights(query, key) - largest);
    const float share = 1 / total;
    for (int key = 0; key < seen; ++key) weights(query, key) *= share;
  }

  // Turns the gradient of the weights into that of the unscaled scores.
  __device__ void softmax_backward(Scores weights, Scores gradient, int query) const {
    const int seen = seen_by(query);
    float mean = 0;
    for (int key = 0; key < seen; ++key) mean += weights(query, key) * gradient(query, key);
    for (int key = 0; key < seen; ++key) {
      gradient(query, key) = weights(query, key) * (gradient(query, key) - mean) * p_.scale;
    }
  }

  // Writes, for each of `time` positions, its row of `weights` times the first `depth` positions of the tile.
  __device__ void mix(Scores weights, Tile tile, int depth, const View& result, int time) const {
    for (int i = thread_number(); i < time * p_.fours; i += kThreads) {
      const int position = i / p_.fours;
      const int four = i % p_.fours;
      float sums[4] = {};
      for (int k = 0; k < depth; ++k) {
        const float weight = weights(position, k);
        const float4 x = tile(k, four);
        sums[0] += weight * x.x;
        sums[1] += weight * x.y;
        sums[2] += weight * x.z;
        sums[3] += weight * x.w;
      }
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const int c = (4 * four) + j;
        if (c < p_.head_width) result.set((sentence_ * time) + position, channel_ + c, sums[j]);
      }
    }
  }

  __device__ int length() const { return length_; }

 private:
  const Problem& p_;
  int sentence_;
  int channel_;
  int length_;
  float4* free_;
};

__global__ void __launch_bounds__(kThreads) forward(const __grid_constant__ Problem p, View y) {
  extern __shared__ float4 shared[];
  Head head(p, shared);
  const Tile queries = head.read(p.queries, p.query_time);
  const Tile keys = head.read(p.keys, p.key_time);
  const Tile values = head.read(p.values, p.key_time);
  const Scores weights = head.scores(0);
  __syncthreads();
  head.compare(queries, keys, p.scale, weights);
  __syncthreads();
  for (int query = thread_number(); query < p.query_time; query += kThreads) head.softmax(weights, query);
  __syncthreads();
  head.mix(weights, values, head.length(), y, p.query_time);
}

__global__ void __launch_bounds__(kThreads)
    backward(const __grid_constant__ Problem p, View dy, View dqueries, View dkeys, View dvalues) {
  extern __shared__ float4 shared[];
  Head head(p, shared);
  const Tile queries = head.read(p.queries, p.query_time);
  const Tile keys = head.read(p.keys, p.key_time);
  const Tile values = head.read(p.values, p.key_time);
  const Tile dmixed = head.read(dy, p.query_time);
  const Scores weights = head.scores(0);
  const Scores dscores = head.scores(1);
  __syncthreads();
  head.compare(queries, keys, p.scale, weights);
  head.compare(dmixed, values, 1, dscores);
  __syncthreads();
  for (int query = thread_number(); query < p.query_time; query += kThreads) {
    head.softmax(weights, query);
    head.softmax_backward(weights, dscores, query);
  }
  __syncthreads();
  head.mix(dscores, keys, head.length(), dqueries, p.query_time);
  head.mix(dscores.transposed(), queries, p.query_time, dkeys, p.key_time);
  head.mix(weights.transposed(), dmixed, p.query_time, dvalues, p.key_time);
}

}  // namespace

void attend(const Attention& attention, const Tensor& y) {
  const Problem problem(attention);
  const Grid grid = problem.grid(1);
  if (grid.shared_bytes <= kSharedBytes) return launch(forward, grid, problem, View(y));
  chunked::attend(attention, y);
}

void attend_backward(const Attention& attention, const Tensor& dy, const AttentionGradients& gradients) {
  const Problem problem(attention);
  const Grid grid = problem.grid(2);
  const auto& [queries, keys, values] = gradients;
  if (grid.shared_bytes <= kSharedBytes) {
    return launch(backward, grid, problem, View(dy), View(queries), View(keys), View(values));
  }
  chunked::attend_backward(attention, dy, gradients);
}

}  // namespace revdarts::kernels::gpu
