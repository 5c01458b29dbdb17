#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace revdarts {

// Counter-based randomness. A key is a value: the same chain of `fold`s always gives the same bits, so there is no
// generator state to save in a checkpoint or to replay in a backward pass.
class RandomKey {
 public:
  constexpr RandomKey() : RandomKey(0) {}
  constexpr explicit RandomKey(uint64_t seed) : bits_(mix(seed)) {}

  constexpr RandomKey fold(int64_t index) const { return RandomKey(bits_ ^ mix(~static_cast<uint64_t>(index))); }

  constexpr RandomKey fold(std::string_view label) const {
    RandomKey key = *this;
    for (const char letter : label) key = key.fold(static_cast<unsigned char>(letter));
    return key;
  }

  constexpr uint64_t bits() const { return bits_; }
  constexpr int64_t below(int64_t bound) const { return static_cast<int64_t>(bits_ % static_cast<uint64_t>(bound)); }
  constexpr double fraction() const { return static_cast<double>(bits_ >> 11) * 0x1p-53; }
  constexpr bool chance(double probability) const { return fraction() < probability; }

 private:
  // The SplitMix64 finaliser.
  static constexpr uint64_t mix(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t bits_;
};

// Not std::shuffle, whose order differs between standard libraries: a run may resume under another one.
template <typename T>
void shuffle(std::vector<T>& items, RandomKey key) {
  for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[key.fold(i).below(i + 1)]);
}

}  // namespace revdarts
