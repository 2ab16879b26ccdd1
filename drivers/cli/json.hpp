#pragma once

#include "shoal/workflow/call.hpp"

namespace shoal::cli {

/// What --json prints: the costs, the scalar metrics, the warnings, and any hits or beliefs.
std::string json_report(const Call& call, const Result& result);

}  // namespace shoal::cli
