#pragma once

#include "shoal/methods/steps.hpp"
#include "statistics/column_summaries.hpp"

// What several steps share.

namespace shoal::steps {

Traits step_traits(std::string_view name, std::string_view purpose, std::string_view example,
                   Traits::Step kind);

/// The most groups times columns whose figures are found in one pass.
constexpr Index most_cells_in_a_pass = Index{1} << 21;

/// Groups the rows of positive weight by the key column `key`, or as one group if `key` is empty.
/// Throws an `Error` for too many groups.
Grouping grouping_by(const Schema& schema, const std::string& key,
                     Index most_cells = most_cells_in_a_pass);

/// The memory of `column_summaries`.
Index figures_bytes(const Table& table, const Grouping& grouping);

/// Collective. `column_summaries`, but an `Error` if no row has weight or a column's sum overflows.
std::vector<ColumnSummary> weighted_figures(const Table& table, const Grouping& grouping);

/// Collective. `statistic` gives a row for each group, with NaN where it has no value. A column
/// with none at all gets 0.
GroupValues group_values(const Schema& schema, const std::string& key,
                         const std::function<Matrix(const Grouping&)>& statistic,
                         Index most_cells = most_cells_in_a_pass);

/// A row of column means for each group. NaN for a category, or where a group has no values.
Matrix means_of(const std::vector<ColumnSummary>& figures, const Schema& schema);

/// Refuses a table of another width as the input of `--inverse`.
void require_width(Index columns, Index expected);

/// Prints a line for each column, with its value from each list. For a category only the "filled
/// with" list is shown, as the name of a level.
void summarize_columns(const Schema& schema,
                       const std::vector<std::pair<std::string, Vector>>& lists, Summary& summary);

/// Finds the columns that are constant but for rounding, from their ungrouped summaries.
Rounding rounding_of(const std::vector<ColumnSummary>& figures, const Schema& schema);

}  // namespace shoal::steps
