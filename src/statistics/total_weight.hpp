#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// Collective. The sum of the rows' weights, which takes a pass only if the table has weights.
/// Throws an `Error` if it is 0, or overflows.
double total_weight(const Table& table);

}  // namespace shoal
