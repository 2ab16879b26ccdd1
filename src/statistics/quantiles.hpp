#pragma once

#include "statistics/column_summaries.hpp"

namespace shoal {

/// Collective. Exact quantiles of each column, interpolated as NumPy does: a row for each of
/// `columns`, and NaN where its count is 0. No column is gathered or sorted. A few passes count the
/// values in ever narrower buckets, until one holds only the value that is sought.
Matrix exact_quantiles(const Table& table, const std::vector<ColumnSummary>& columns,
                       const Vector& shares, const Grouping& grouping = {});

/// The memory that `exact_quantiles` takes on a rank, for `shares` quantiles of each column.
Index quantile_bytes(const Table& table, Index shares);

}  // namespace shoal
