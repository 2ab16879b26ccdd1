#pragma once

#include <functional>

#include "shoal/core/metric.hpp"

namespace shoal::kernels {

/// Is told of a query, a row and their exact reduced distance. It may lower the query's limit.
using Offer = std::function<void(Index query, Index row, double distance)>;

/// How many queries `offer_neighbors` should get at a time.
Index queries_at_a_time(const Metric& metric, Index columns);

/// Offers at least the pairs whose reduced distance is at most the query's limit. For long rows,
/// the expanded form in float rules out the others by a proven margin.
void offer_neighbors(const Metric& metric, const Rows& queries, const Rows& rows,
                     const double* limits, const Offer& offer);

}  // namespace shoal::kernels
