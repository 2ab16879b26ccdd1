#pragma once

#include "shoal/core/record.hpp"

namespace shoal::cli {

/// One JSON object: the scalars of `facts`, those of `metrics` under "metrics", and the warnings.
std::string json_report(const Record& facts, const Record& metrics,
                        const std::vector<std::string>& warnings);

}  // namespace shoal::cli
