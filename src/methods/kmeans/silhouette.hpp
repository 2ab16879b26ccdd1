#pragma once

#include "shoal/core/random.hpp"
#include "shoal/table/table.hpp"

namespace shoal::kmeans {

/// Collective. The mean silhouette (Rousseeuw, 1987) within a sample of 1,000 to 4,000 rows, each
/// in the cluster of its nearest centre. It is 0 for one cluster.
double silhouette(const Table& table, const Matrix& centers, const Random& random);

}  // namespace shoal::kmeans
