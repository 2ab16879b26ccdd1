#pragma once

#include <functional>

#include "shoal/core/metric.hpp"

namespace shoal::kernels {

/// Receives a query, a row and their exact reduced distance. It may lower the query's entry in
/// `limits`, and the search then skips more rows.
using Offer = std::function<void(Index query, Index row, double distance)>;

/// How many queries a search should have.
Index queries_at_a_time(const Metric& metric, Index columns);

/// Calls `offer` for every pair of a query and a row whose reduced distance is at most the query's
/// limit, and perhaps for some others. One thread at a time may use a search.
using NeighborSearch =
    std::function<void(const Rows& rows, const double* limits, const Offer& offer)>;

/// Lays a copy of the queries out, which takes as long as searching a few dozen rows. For the
/// cosine, and for Euclidean rows of 8 columns or more, a proven lower bound from |x|² + |q|² -
/// 2 x·q in float rules pairs out before the exact distance is taken.
NeighborSearch search_around(const Metric& metric, const Rows& queries);

}  // namespace shoal::kernels
