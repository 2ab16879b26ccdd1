#include <fmt/format.h>

#include "learn/columns.hpp"
#include "methods/steps/step_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

void Center::Options::describe(OptionList& options) {
    options.column("by", by, Option::ColumnUse::takes,
                   "Subtract the mean of each group in this column, which is then no feature");
}

Traits Center::traits() {
    return steps::step_traits("center", "A step: each column less its mean, or its group's",
                              "--by month", Traits::Step::learned);
}

Footprint Center::footprint(const Table& table, const Options& options) {
    return {steps::figures_bytes(table, steps::grouping_by(table.schema(), options.by)),
            options.by.empty() ? 1 : 2};
}

Center::Model Center::fit(Context& /*context*/, const Table& table, const Options& options,
                          Record& /*metrics*/) {
    Rounding rounding;
    GroupValues means =
        steps::group_values(table.schema(), options.by, [&](const Grouping& grouping) {
            const std::vector<ColumnSummary> figures = steps::weighted_figures(table, grouping);
            if (!grouping.key) rounding = steps::rounding_of(figures, table.schema());
            return steps::means_of(figures, table.schema());
        });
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
