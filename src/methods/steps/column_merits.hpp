#pragma once

#include "shoal/methods/selection.hpp"

// Scores of the columns, by which `select` ranks them. All functions but `merit_bytes` are
// collective.

namespace shoal::steps {

/// 0 for a category.
Vector variances_of(const Table& table);

/// The absolute Pearson correlation with the target or, for classes, the correlation ratio.
Vector correlations_with_target(const Table& table);

/// The mutual information with the target, in nats. Numbers go into 16 bins of equal frequency, and
/// missing values into one more.
Vector information_on_target(const Table& table);

/// The most memory that any of the functions above takes on a rank.
Index merit_bytes(const Table& table);

}  // namespace shoal::steps
