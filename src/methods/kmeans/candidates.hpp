#pragma once

#include "shoal/run/context.hpp"

namespace shoal::kmeans {

/// Collective. k centres for a few weighted points that every rank has: greedy k-means++, polished
/// by Lloyd's iterations. There are at least k points, all distinct.
Matrix reduce_candidates(Context& context, const Team& team, const Matrix& points,
                         const Vector& weights, Index k, const Random& random);

}  // namespace shoal::kmeans
