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

/// Of a column's values that are not missing.
struct ColumnSummary {
    static constexpr Index size = 6;  ///< In a partial

    Index count = 0;
    double weight = 0;
    double mean = 0;
    double squares = 0;  ///< About the mean
    double least = 0;
    double most = 0;

    /// But for rounding. It is true too if there are no values.
    bool is_constant(Precision precision) const {
        return shoal::is_constant(least, (most - least) / 4, precision);
    }
};

/// Collective. Those of each column in the first group, then in the second, and so on.
std::vector<ColumnSummary> column_summaries(const Table& table, const Grouping& grouping = {});

}  // namespace shoal
