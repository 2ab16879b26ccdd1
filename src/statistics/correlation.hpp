#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// Collective. Pearson's correlation of each pair of columns, over the rows that have both. It is
/// NaN if either column is constant on those rows, or has a `deviation` of NaN. `missing` counts
/// each column's missing values.
Matrix pairwise_correlation(const Table& table, const Vector& mean, const Vector& deviation,
                            const std::vector<Index>& missing);

}  // namespace shoal
