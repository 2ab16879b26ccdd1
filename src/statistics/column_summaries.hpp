#pragma once

#include "shoal/table/table.hpp"
#include "statistics/constant_columns.hpp"

namespace shoal {

/// Which rows a statistic is taken over. By default, all as one group.
struct Grouping {
    Index groups = 1;
    /// If set, a row's group is its level of this key, and a row that lacks one is left out.
    std::optional<Index> key;
    bool needs_weight = false;  ///< Whether rows of weight 0 are left out

    /// Calls `use` for each group that has rows in the block, in their order.
    void for_each_group(
        const Block& block,
        const std::function<void(Index group, std::span<const std::int32_t> rows)>& use) const;
};

/// Statistics of a column's non-missing values.
struct ColumnSummary {
    static constexpr Index size = 6;  ///< Doubles that a summary takes in a partial

    Index count = 0;
    double weight = 0;
    double mean = 0;
    double squares = 0;  ///< The weighted sum of squared deviations from the mean
    double least = 0;
    double most = 0;

    /// Whether the values differ only by rounding. Also true if there are none.
    bool is_constant(Precision precision) const {
        return shoal::is_constant(least, (most - least) / 4, precision);
    }
};

/// Collective. The summary of column j in group g is at `g * table.columns() + j`.
std::vector<ColumnSummary> column_summaries(const Table& table, const Grouping& grouping = {});

/// Collective. The same for some of the columns, as if the table had no others.
std::vector<ColumnSummary> column_summaries(const Table& table, const Grouping& grouping,
                                            Range columns);

}  // namespace shoal
