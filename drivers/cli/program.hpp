#pragma once

#include "shoal/workflow/call.hpp"

namespace shoal::cli {

/// Collective. Does what the words after the program's name say, or throws an `Error`.
void run_program(const Session& session, const std::vector<std::string>& words,
                 Clock::time_point start, bool may_exit = false);

}  // namespace shoal::cli
