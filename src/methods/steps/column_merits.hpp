#pragma once

#include "shoal/methods/selection.hpp"

// How much each column is worth, for `select`. All but the last are collective.

namespace shoal::steps {

/// 0 for a category.
Vector variances_of(const Table& table);

/// The size of Pearson's correlation with the target or, for classes, the correlation ratio.
Vector correlations_with_target(const Table& table);

/// In nats, with numbers in 16 bins of equal frequency, and missing values in one more.
Vector information_on_target(const Table& table);

/// The memory that any of them takes on a rank.
Index merit_bytes(const Table& table);

}  // namespace shoal::steps
