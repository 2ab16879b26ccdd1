#pragma once

#include "shoal/core/record.hpp"
#include "shoal/learn/summary.hpp"

namespace shoal {

/// Lays out the metrics of `describe_table` for a person.
void summarize_description(const Record& metrics, Summary& summary);

}  // namespace shoal
