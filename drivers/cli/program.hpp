#pragma once

#include "shoal/parallel/communicator.hpp"
#include "shoal/run/log.hpp"

namespace shoal::cli {

/// Collective. Does what the words after the program's name say, or throws an `Error`.
void run_program(const Communicator& world, const std::vector<std::string>& words,
                 Clock::time_point start);

}  // namespace shoal::cli
