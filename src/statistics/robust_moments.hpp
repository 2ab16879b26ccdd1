#pragma once

#include "statistics/moments.hpp"

namespace shoal {

/// Collective. The moments of each column without its wild values, such as an undeclared code for
/// "missing". The sums of squares are scaled to the weight of all rows. A column with no wild value
/// keeps its `moments`.
///
/// A value is wild if it lies over 100 times the typical distance from the median. The median and
/// that distance are estimated from `sample`, for which a few hundred rows are plenty.
ColumnMoments without_wild_values(const Table& table, ColumnMoments moments, const Matrix& sample);

}  // namespace shoal
