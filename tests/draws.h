#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "support/random.h"

namespace revdarts {

// The random choices of one seeded case.
class Draws {
 public:
  explicit Draws(int seed) : key_(seed) {}

  RandomKey key() { return key_.fold(made_++); }
  int from(int64_t least, int64_t most) { return static_cast<int>(least + key().below(most - least + 1)); }

  template <typename T>
  T among(const std::vector<T>& items) {
    return items[key().below(std::ssize(items))];
  }

 private:
  RandomKey key_;
  int64_t made_ = 0;
};

// REVDARTS_ROUNDS multiplies the number of cases, for a longer hunt.
inline int cases(int usual) {
  const char* rounds = std::getenv("REVDARTS_ROUNDS");
  return usual * (rounds != nullptr ? std::stoi(rounds) : 1);
}

}  // namespace revdarts
