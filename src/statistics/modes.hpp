#pragma once

#include "statistics/column_summaries.hpp"

namespace shoal {

/// Collective. The commonest value of each of these columns, the least among equals: a row for each
/// group, with NaN where it has no value. It counts rows. Each distinct value is counted on one
/// rank, and as many columns share a pass as fit in `spare_bytes`.
Matrix column_modes(const Table& table, std::span<const Index> columns, const Grouping& grouping,
                    Index spare_bytes);

/// The memory that counting one column may take on a rank, if all its values differ.
Index mode_bytes(const Table& table);

}  // namespace shoal
