#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// What is known of a column's values that are not missing.
struct ColumnExtent {
    Index count = 0;
    double least = 0;
    double most = 0;
};

/// Collective. Exact quantiles of each column, interpolated as NumPy does: a row for each column,
/// and NaN where its count is 0. No column is gathered or sorted. A few passes count the values in
/// ever narrower buckets, until one holds only the value that is sought.
Matrix exact_quantiles(const Table& table, const std::vector<ColumnExtent>& columns,
                       const Vector& shares);

/// The memory that it takes on a rank.
Index quantile_bytes(const Table& table, Index shares);

}  // namespace shoal
