#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// Past this many number columns, `describe_table` leaves the correlations out.
constexpr Index most_correlated_columns = 2048;

/// Collective. Each column's moments, quartiles, outliers and level counts, the correlations, and
/// the commonest patterns of missing values, as `docs/data.md` lists them.
Record describe_table(const Table& table);

Index description_bytes(const Table& table);

/// Collective. Adds the counts of each pair of levels of the table's two categories.
void add_crosstab(const Table& pair, Record& metrics);

}  // namespace shoal
