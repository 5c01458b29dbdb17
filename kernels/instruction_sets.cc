#include "kernels/instruction_sets.h"

#include <hwy/targets.h>

namespace revdarts::kernels {

std::string current_instruction_set() { return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()); }

void for_each_instruction_set(const std::function<void()>& work) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    work();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace revdarts::kernels
