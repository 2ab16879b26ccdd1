#pragma once

#include <memory>

#include "parallel/per_thread.hpp"
#include "shoal/learn/summary.hpp"
#include "shoal/table/row_map.hpp"

// A supervised method's map has one output of doubles: `probability`, or for a regression
// `prediction`. It is NaN for a row that has none. This file makes labels and metrics of that.

namespace shoal {

RowOutput raw_prediction(Index classes);

/// The likeliest class, the first among equals, or -1 if the probabilities are NaN.
Index likeliest_class(const double* probabilities, Index classes);

/// Adds up a table's metrics while its blocks go by, in any order, and gives the same bits
/// regardless.
class Scores {
public:
    explicit Scores(const Table& table);

    /// Threads may call it at once, with different blocks. A block that comes again is ignored.
    void add(const Block& block, const double* raw);

    /// Collective. Sets `mse` and `r2`, or `error`, `confusion`, `precision`, `recall` and `f1`;
    /// also `scored_rows`, and `scored_on`, which is `kind`: "training", "out-of-bag" or "test".
    void finish(const std::string& kind, Record& metrics);

private:
    const Table& table_;
    Index classes_;
    Matrix block_sums_;
    PerThread<std::vector<Index>> confusion_;
};

/// Adds the predicted labels to a supervised map, and the target if the table has it. `scores` may
/// be null.
RowMap with_labels(RowMap raw, const Target& target, bool has_target, Scores* scores);

/// Says what the metrics of `Scores` are, and on which rows. `classes` names them.
void summarize_scores(const Record& metrics, const std::vector<std::string>& classes,
                      Summary& summary);

}  // namespace shoal
