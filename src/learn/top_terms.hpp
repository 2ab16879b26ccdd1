#pragma once

#include <mutex>

#include "shoal/learn/plots.hpp"
#include "shoal/learn/summary.hpp"
#include "shoal/table/row_map.hpp"

// The terms that weigh most in each cluster of documents: `top_terms` among the metrics.

namespace shoal {

/// From a row of weights for each cluster.
void set_top_terms(const Matrix& weights, const Schema& schema, Record& metrics);

/// Finds the top terms while the rows are written, for a clustering whose centres are not in term
/// space, as after a `pca` step.
class TermCounter {
public:
    explicit TermCounter(const Table& corpus);

    /// Wraps `map` so that this counter sees its `cluster` output, if it has one.
    RowMap watching(RowMap map);

    /// Collective, once the map has seen all rows.
    void finish(Record& metrics);

private:
    void take(const Block& block, const std::int32_t* clusters);

    const Table& corpus_;
    std::mutex mutex_;
    std::vector<Index> sums_;  // clusters x terms, in fixed point, so that any order will do
};

/// Returns false if the metrics have no `top_terms`.
bool summarize_top_terms(const Record& metrics, Summary& summary);
void plot_top_terms(const Record& metrics, Plots& plots);

}  // namespace shoal
