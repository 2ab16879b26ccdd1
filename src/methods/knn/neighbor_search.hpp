#pragma once

#include "learn/traveling_queries.hpp"
#include "shoal/core/metric.hpp"

namespace shoal::knn {

/// A query's state: its own part, and then its neighbours so far, the nearest first.
struct Neighbors {
    enum Field : std::uint8_t { distance, row, target, weight, fields };

    static Index size_for(Index k) { return 1 + k * fields; }

    /// The weighted shares of the classes, or the weighted mean, of the k nearest. NaN if there are
    /// fewer.
    static void vote(const double* state, Index k, Index classes, double* prediction);
};

/// Says whether a query of one part may have a neighbour of another.
using Admits = std::function<bool(double query_part, double row_part)>;

/// Finds each query's k nearest rows, the lower row among equals. The caller adds the outputs and
/// `finish`. For `admits`, a row's part is its tag.
QueryTask neighbor_search(const Metric& metric, Index k, const Admits& admits = {});

}  // namespace shoal::knn
