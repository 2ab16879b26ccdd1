#pragma once

#include "shoal/core/matrix.hpp"
#include "shoal/core/random.hpp"

namespace shoal::kmeans {

/// k centres for a few weighted points, on one rank: greedy k-means++, polished by Lloyd's
/// iterations. There are at least k points, all distinct.
Matrix reduce_candidates(const Matrix& points, const Vector& weights, Index k,
                         const Random& random);

}  // namespace shoal::kmeans
