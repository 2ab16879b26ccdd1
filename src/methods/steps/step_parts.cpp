#include "methods/steps/step_parts.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernels/algebra/columns.hpp"
#include "learn/memory_plan.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

double GroupValues::at(const Block& block, Index i, Index column) const {
    const double group = key < 0 ? NAN : block.keys(i, key);
    return std::isnan(group) ? overall[column] : by_group(static_cast<Index>(group), column);
}

void GroupValues::serialize(Archive& archive) {
    archive("values", overall);
    archive("group_key", key);
    if (key >= 0) archive("group_values", by_group);
}

bool GroupValues::fits(const Schema& schema) const {
    if (std::ssize(overall) != schema.width() || key < -1 || key >= std::ssize(schema.keys))
        return false;
    if (key >= 0 && (schema.keys[key].levels.empty() ||
                     by_group.rows() != std::ssize(schema.keys[key].levels) ||
                     by_group.columns() != schema.width()))
        return false;
    return kernels::all_finite({overall.data(), 1, schema.width()}) &&
           kernels::all_finite(by_group.view());
}

void Rounding::serialize(Archive& archive) {
    archive.optional("rounding", reach);
}

namespace steps {

Rounding rounding_of(const std::vector<ColumnSummary>& figures, const Schema& schema) {
    Rounding rounding;
    for (Index j = 0; j < schema.width(); ++j) {
        const ColumnSummary& own = figures[j];
        if (schema.features[j].is_category() || own.least == own.most ||
            !own.is_constant(schema.precision))
            continue;
        rounding.reach.resize(schema.width());
        rounding.reach[j] = own.most - own.least;
    }
    return rounding;
}

Traits step_traits(std::string_view name, std::string_view purpose, std::string_view example,
                   Traits::Step kind) {
    return {.name = name,
            .purpose = purpose,
            .example = example,
            .takes_missing = true,
            .takes_categories = true,
            .step = kind};
}

Grouping grouping_by(const Schema& schema, const std::string& key, Index most_cells) {
    if (key.empty()) return {.needs_weight = true};
    const Index place = schema.key_named(key);
    const Index groups = std::ssize(schema.keys[place].levels);
    if (groups * schema.width() > most_cells) {
        throw input_error(
            fmt::format("by={} makes {} of {}, and their product may be {}. Use coarser groups, or "
                        "fewer columns",
                        key, counted(groups, "group"), counted(schema.width(), "column"),
                        format_count(most_cells)));
    }
    return {groups, place, true};
}

Index figures_bytes(const Table& table, const Grouping& grouping) {
    const Index size = grouping.groups * table.columns() * ColumnSummary::size;
    return reduction_bytes(table, size) + 24 * size;
}

std::vector<ColumnSummary> weighted_figures(const Table& table, const Grouping& grouping) {
    std::vector<ColumnSummary> figures = column_summaries(table, grouping);
    if (table.schema().weighted && !grouping.key &&
        std::ranges::count(figures, 0, &ColumnSummary::count) == std::ssize(figures))
        throw input_error("no row with a value has a weight above 0");
    for (Index at = 0; at < std::ssize(figures); ++at) {
        if (std::isfinite(figures[at].mean) && std::isfinite(figures[at].most - figures[at].least))
            continue;
        throw input_error(
            fmt::format("the values of column {} are so large that their sums overflow. Rescale it",
                        table.schema().features[at % table.columns()].name));
    }
    return figures;
}

GroupValues group_values(const Schema& schema, const std::string& key,
                         const std::function<Matrix(const Grouping&)>& statistic,
                         Index most_cells) {
    const Matrix overall = statistic(grouping_by(schema, ""));
    GroupValues values;
    for (const double value : overall.values())
        values.overall.push_back(std::isnan(value) ? 0 : value);
    if (key.empty()) return values;
    const Grouping grouping = grouping_by(schema, key, most_cells);
    values.key = *grouping.key;
    values.by_group = statistic(grouping);
    for (Index group = 0; group < grouping.groups; ++group) {
        for (Index j = 0; j < schema.width(); ++j) {
            if (std::isnan(values.by_group(group, j)))
                values.by_group(group, j) = values.overall[j];
        }
    }
    return values;
}

Matrix means_of(const std::vector<ColumnSummary>& figures, const Schema& schema) {
    Matrix means(std::ssize(figures) / schema.width(), schema.width());
    for (Index at = 0; at < std::ssize(figures); ++at)
        means.values()[at] =
            figures[at].count > 0 && !schema.features[at % schema.width()].is_category()
                ? figures[at].mean
                : NAN;
    return means;
}

void require_width(Index columns, Index expected) {
    if (columns == expected) return;
    throw input_error(fmt::format(
        "the model makes {}, but the table has {}. In a result they are --dataset /rows/features",
        counted(expected, "column"), columns));
}

void summarize_columns(const Schema& schema,
                       const std::vector<std::pair<std::string, Vector>>& lists, Summary& summary) {
    std::vector<Summary::Cells> rows{{"column"}};
    for (const auto& [name, values] : lists) rows[0].push_back(name);
    for (Index j = 0; j < std::min(schema.width(), Summary::most_rows); ++j) {
        const Column& column = schema.features[j];
        Summary::Cells& cells = rows.emplace_back(Summary::Cells{column.name});
        for (const auto& [name, values] : lists) {
            if (!column.is_category()) {
                cells.push_back(format_real(values[j]));
            } else {
                cells.push_back(name == "filled with" ? column.levels[static_cast<Index>(values[j])]
                                                      : "");
            }
        }
    }
    summary.line();
    summary.table(rows);
    if (schema.width() > Summary::most_rows)
        summary.line(fmt::format("  All {} are in /model.", counted(schema.width(), "column")));
}

}  // namespace steps
}  // namespace shoal
