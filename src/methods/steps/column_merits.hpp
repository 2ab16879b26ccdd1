#pragma once

#include "shoal/methods/selection.hpp"

// Scores of the columns, by which `select` ranks them. All functions but `merit_bytes` are
// collective.

namespace shoal::steps {

/// 0 for a category.
Vector variances_of(const Table& table);

/// Each column's variance over its mean, standardised among the columns of like mean, as Seurat and
/// Scanpy choose variable genes: the z-score of its logarithm, within 20 equally wide bins of
/// log(1 + mean). Minus infinity for a constant column. `means` gets the columns' means.
Vector dispersions_of(const Table& table, Vector& means);

/// The absolute Pearson correlation with the target or, for classes, the correlation ratio.
Vector correlations_with_target(const Table& table);

/// The mutual information with the target, in nats. Numbers go into 16 bins of equal frequency, and
/// missing values into one more.
Vector information_on_target(const Table& table);

/// The most memory that `information_on_target` takes on a rank, and that the others do.
Index information_bytes(const Table& table);
Index merit_bytes(const Table& table);

}  // namespace shoal::steps
