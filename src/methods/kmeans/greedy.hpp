#pragma once

#include "shoal/core/random.hpp"
#include "shoal/parallel/team.hpp"

namespace shoal::kmeans {

/// Collective. Greedy k-means++ on weighted points that every rank has: each next centre is the
/// best of a few points drawn in proportion to their share of the SSE. There are at least k points,
/// all distinct. Returns the numbers of the centres among them.
std::vector<Index> greedy_centers(const Team& team, const Matrix& points, const Vector& weights,
                                  Index k, const Random& random);

}  // namespace shoal::kmeans
