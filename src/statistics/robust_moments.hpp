#pragma once

#include "statistics/moments.hpp"

namespace shoal {

/// Collective. The moments of each column without its wild values, such as a code for "missing"
/// that nobody declared. They are scaled to the weight of all rows. A column with no wild value
/// keeps `moments`.
///
/// A value is wild if it lies a hundred times further from the median than the typical one does.
/// Both come from `sample`, for which a few hundred rows are plenty.
ColumnMoments without_wild_values(const Table& table, ColumnMoments moments, const Matrix& sample);

}  // namespace shoal
