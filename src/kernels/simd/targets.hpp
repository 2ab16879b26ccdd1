#pragma once

#include <string>
#include <vector>

namespace shoal::kernels {

/// The instruction set that the kernels use on this CPU, such as "AVX-512".
std::string instruction_set();

/// The instruction sets that both this build and this CPU support, best first.
std::vector<std::string> instruction_sets();

/// Makes the kernels use entry `choice` of `instruction_sets()`. For tests.
void use_instruction_set(std::size_t choice);

}  // namespace shoal::kernels
