#pragma once

#include "shoal/methods/steps.hpp"
#include "statistics/column_summaries.hpp"

// What several steps share.

namespace shoal::steps {

Traits step_traits(std::string_view name, std::string_view purpose, std::string_view example,
                   Traits::Step kind);

/// Rows with weight, as one group or by the key of that name. Throws an `Error` for too many
/// groups.
Grouping grouping_by(const Schema& schema, const std::string& key);

/// The memory of `column_summaries`.
Index figures_bytes(const Table& table, const Grouping& grouping);

/// Collective. `column_summaries`, but an `Error` if no row has weight or a column's sum overflows.
std::vector<ColumnSummary> weighted_figures(const Table& table, const Grouping& grouping);

/// Collective. `statistic` gives a row for each group, with NaN where it has no value. A column
/// with none at all gets 0.
GroupValues group_values(const Schema& schema, const std::string& key,
                         const std::function<Matrix(const Grouping&)>& statistic);

/// Of the number columns. Categories get NaN.
Matrix means_of(const std::vector<ColumnSummary>& figures, const Schema& schema);

/// Refuses a table of another width as the input of `--inverse`.
void require_width(Index columns, Index expected);

/// A line for each column, with a number from each list. A category has only the level that fills
/// it.
void summarize_columns(const Schema& schema,
                       const std::vector<std::pair<std::string, Vector>>& lists, Summary& summary);

/// From the figures of all rows.
Rounding rounding_of(const std::vector<ColumnSummary>& figures, const Schema& schema);

}  // namespace shoal::steps
