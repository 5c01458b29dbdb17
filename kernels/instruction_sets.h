#pragma once

#include <functional>
#include <string>

namespace revdarts::kernels {

// The best one that both this build and this processor have.
std::string current_instruction_set();

// Runs `work` once with each instruction set that both this build and this processor have.
void for_each_instruction_set(const std::function<void()>& work);

}  // namespace revdarts::kernels
