#include "search/sampling.h"

#include "search/narrowing.h"

namespace revdarts {

void keep_best_path(Model& supernet, const Architecture& space, SearchState& state, int samples, RandomKey key,
                    int64_t steps_done, const Probe& probe) {
  std::vector<Picks> paths = {leaders(state)};
  for (int i = 0; i < samples; ++i) paths.push_back(draw(space, state.costs(), key.fold(i)));
  Merits merits;
  for (const Picks& path : paths) {
    keep_path(supernet, state, path);
    merits.push_back(-probe());
  }
  keep_path(supernet, state, paths[best_of(merits)]);
  update_leaders(state, supernet, steps_done);
}

}  // namespace revdarts
