#pragma once

#include "learn/traveling_queries.hpp"
#include "shoal/core/metric.hpp"

namespace shoal::knn {

/// The layout of a query's state: its cross-validation part, if any, and then the `fields` numbers
/// of each of its k nearest rows so far, the nearest first.
struct Neighbors {
    enum Field : std::uint8_t { distance, row, target, weight, fields };

    static Index size_for(Index k) { return 1 + k * fields; }

    /// The weighted class shares, or the weighted mean target, of the k nearest rows. NaN if fewer
    /// than k were found.
    static void vote(const double* state, Index k, Index classes, double* prediction);
};

/// For cross-validation: whether a row in `row_part` may be a neighbour of a query in `query_part`.
using Admits = std::function<bool(double query_part, double row_part)>;

/// Finds each query's k nearest rows. Ties go to the lower row number. The caller sets the task's
/// `outputs` and `finish`. `admits` gets a stored row's tag as its part.
QueryTask neighbor_search(const Metric& metric, Index k, const Admits& admits = {});

}  // namespace shoal::knn
