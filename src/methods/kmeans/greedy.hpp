#pragma once

#include "shoal/run/context.hpp"

namespace shoal::kmeans {

/// Collective. Greedy k-means++ on weighted points that every rank has: each next centre is the
/// best of a few points drawn in proportion to their share of the SSE. There are at least k points,
/// all distinct. Returns the numbers of the centres among them.
std::vector<Index> greedy_centers(Context& context, const Team& team, const Matrix& points,
                                  const Vector& weights, Index k, const Random& random);

}  // namespace shoal::kmeans
