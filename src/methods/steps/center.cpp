#include <fmt/format.h>

#include <cmath>

#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "methods/steps/step_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Enough for each day of the year on a global grid of half a degree.
constexpr Index most_group_means = Index{1} << 27;

/// A pass takes the groups' figures for a panel of columns. This many cells fit in any plan.
constexpr Index least_panel_cells = Index{1} << 18;

Index panel_columns(const Table& table, const Grouping& grouping, Index cells) {
    return std::clamp<Index>(cells / grouping.groups, 1, table.columns());
}

Index bytes_of_figures(const Table& table, Index cells) {
    const Index size = cells * ColumnSummary::size;
    return reduction_bytes(table, size) + 24 * size;
}

/// Collective. No column's figures depend on another's, so wider panels only save passes.
Matrix means_by_group(const Table& table, const Grouping& grouping, Index spare_memory) {
    const Index cells = table.communicator().combined(
        std::min(least_panel_cells + spare_memory / bytes_of_figures(table, 1),
                 steps::most_cells_in_a_pass),
        Communicator::Operation::min);
    const Index width = panel_columns(table, grouping, cells);
    Matrix means(grouping.groups, table.columns());
    for (Index first = 0; first < table.columns(); first += width) {
        const Range panel{first, std::min(first + width, table.columns())};
        const std::vector<ColumnSummary> figures = column_summaries(table, grouping, panel);
        for (Index at = 0; at < std::ssize(figures); ++at) {
            const Index j = first + at % panel.size();
            const bool has_mean =
                figures[at].count > 0 && !table.schema().features[j].is_category();
            means(at / panel.size(), j) = has_mean ? figures[at].mean : NAN;
        }
    }
    return means;
}

}  // namespace

void Center::Options::describe(OptionList& options) {
    options.column("by", by, Option::ColumnUse::takes,
                   "Subtract the mean of each group in this column, which is then no feature");
}

Traits Center::traits() {
    return steps::step_traits("center", "A step: each column less its mean, or its group's",
                              "--by month", Traits::Step::learned);
}

Footprint Center::footprint(const Table& table, const Options& options) {
    const Index overall = steps::figures_bytes(table, {});
    if (options.by.empty()) return {overall, 1};
    const Grouping grouping = steps::grouping_by(table.schema(), options.by, most_group_means);
    const Index width = panel_columns(table, grouping, least_panel_cells);
    // The means are held as a model, as its record, and on their way to a checkpoint and the
    // result.
    const Index model_bytes = 6 * grouping.groups * table.columns() * Index{sizeof(double)};
    return {model_bytes + std::max(overall, bytes_of_figures(table, grouping.groups * width)),
            1 + ceil_div(table.columns(), width), "Coarser groups, or fewer columns, need less"};
}

Center::Model Center::fit(Context& context, const Table& table, const Options& options,
                          Record& /*metrics*/) {
    Rounding rounding;
    GroupValues means = steps::group_values(
        table.schema(), options.by,
        [&](const Grouping& grouping) {
            if (grouping.key) return means_by_group(table, grouping, context.spare_memory);
            const std::vector<ColumnSummary> figures = steps::weighted_figures(table, grouping);
            rounding = steps::rounding_of(figures, table.schema());
            return steps::means_of(figures, table.schema());
        },
        most_group_means);
    return {std::move(means), std::move(rounding)};
}

RowMap Center::predictor(const Model& model, const Schema& schema, Precision precision,
                         Index /*memory*/) {
    return map_values(schema.width(), precision,
                      [&model, &schema](const Block& block, Index i, Index j, double x) {
                          return schema.features[j].is_category()
                                     ? x
                                     : model.rounding.without(j, x - model.at(block, i, j));
                      });
}

RowMap Center::inverse(const Model& model, const Schema& /*schema*/, Precision precision,
                       Index columns) {
    if (model.key >= 0) throw input_error("centring by groups cannot be undone without the groups");
    steps::require_width(columns, std::ssize(model.overall));
    return map_values(columns, precision, [&model](const Block&, Index, Index j, double x) {
        return x + model.overall[j];
    });
}

void Center::summarize(const Model& model, const Schema& schema, const Record& /*metrics*/,
                       Summary& summary) {
    summary.line(model.key < 0 ? "Each number less its column's mean"
                               : fmt::format("Each number less its mean in one of {} by {}",
                                             counted(model.by_group.rows(), "group"),
                                             schema.keys[model.key].name));
    steps::summarize_columns(schema, {{"mean", model.overall}}, summary);
}

}  // namespace shoal
