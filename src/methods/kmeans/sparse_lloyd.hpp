#pragma once

#include "methods/kmeans/lloyd.hpp"
#include "shoal/core/options.hpp"

// k-means on a sparse table. The centres are dense. Both functions are collective.

namespace shoal::kmeans {

/// As `draw_start`, but with greedy k-means++ in place of k-means||, whose many candidates would
/// have to be stored as dense rows.
Matrix draw_sparse_start(const Table& table, Index k, const WordOrDataset& init,
                         const Random& random);

Clustering sparse_lloyd(Context& context, const Table& table, const Matrix& start,
                        const Stop& stop);

}  // namespace shoal::kmeans
