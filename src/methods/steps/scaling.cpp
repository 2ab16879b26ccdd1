#include <fmt/format.h>

#include <cmath>

#include "learn/columns.hpp"
#include "methods/steps/step_parts.hpp"

namespace shoal {
namespace {

/// `rule` gives a column's centre and scale. A scale of 0 becomes 1.
Scaling::Model fit_scaling(
    const Table& table,
    const std::function<std::pair<double, double>(const ColumnSummary&)>& rule) {
    const std::vector<ColumnSummary> figures =
        steps::weighted_figures(table, steps::grouping_by(table.schema(), ""));
    return table.communicator().from_root([&] {
        Scaling::Model model{.rounding = steps::rounding_of(figures, table.schema())};
        for (Index j = 0; j < table.columns(); ++j) {
            const Column& column = table.schema().features[j];
            const auto [center, scale] = column.is_category() || figures[j].count == 0
                                             ? std::pair(0.0, 1.0)
                                             : rule(figures[j]);
            if (!std::isfinite(scale))
                throw input_error(
                    fmt::format("the scale of column {} overflows. Rescale it", column.name));
            model.center.push_back(center);
            model.scale.push_back(scale > 0 ? scale : 1);
        }
        return model;
    });
}

}  // namespace

void Scaling::Model::serialize(Archive& archive) {
    archive("center", center);
    archive("scale", scale);
    rounding.serialize(archive);
}

bool Scaling::Model::fits(const Schema& schema) const {
    if (std::ssize(center) != schema.width() || std::ssize(scale) != schema.width() ||
        !rounding.fits(schema))
        return false;
    for (Index j = 0; j < schema.width(); ++j) {
        if (!std::isfinite(center[j]) || !(scale[j] > 0) ||
            (schema.features[j].is_category() && (center[j] != 0 || scale[j] != 1)))
            return false;
    }
    return true;
}

Footprint Scaling::footprint(const Table& table, const Options& /*options*/) {
    return {steps::figures_bytes(table, {}), 1};
}

RowMap Scaling::predictor(const Model& model, const Schema& schema, Precision precision,
                          Index /*memory*/) {
    return map_values(schema.width(), precision,
                      [center = model.center.data(), scale = model.scale.data(),
                       &rounding = model.rounding](const Block&, Index, Index j, double x) {
                          return rounding.without(j, x - center[j]) / scale[j];
                      });
}

RowMap Scaling::inverse(const Model& model, const Schema& /*schema*/, Precision precision,
                        Index columns) {
    steps::require_width(columns, std::ssize(model.scale));
    return map_values(columns, precision, [&model](const Block&, Index, Index j, double x) {
        return x * model.scale[j] + model.center[j];
    });
}

void Scaling::summarize(const Model& model, const Schema& schema, const Record& /*metrics*/,
                        Summary& summary) {
    summary.line("Each number x becomes (x - centre) / scale");
    steps::summarize_columns(schema, {{"centre", model.center}, {"scale", model.scale}}, summary);
}

Traits Standardize::traits() {
    return steps::step_traits("standardize", "A step: mean 0 and variance 1 in each column", "",
                              Traits::Step::learned);
}

Scaling::Model Standardize::fit(Context& /*context*/, const Table& table,
                                const Options& /*options*/, Record& /*metrics*/) {
    return fit_scaling(table, [&](const ColumnSummary& own) {
        const double deviation = std::sqrt(own.squares / own.weight);
        return std::pair(own.mean, divisor_for(own.mean, deviation, table.schema().precision));
    });
}

Traits MinMax::traits() {
    return steps::step_traits("minmax", "A step: each column from 0 to 1", "",
                              Traits::Step::learned);
}

Scaling::Model MinMax::fit(Context& /*context*/, const Table& table, const Options& /*options*/,
                           Record& /*metrics*/) {
    return fit_scaling(table, [&](const ColumnSummary& own) {
        const double range = own.most - own.least;
        const Precision precision = table.schema().precision;
        return std::pair(own.least, own.is_constant(precision)
                                        ? divisor_for(own.least, range / 4, precision)
                                        : range);
    });
}

Traits DecimalScaling::traits() {
    return steps::step_traits(
        "decimal", "A step: each column over the least power of ten that brings it within ±1", "",
        Traits::Step::learned);
}

Scaling::Model DecimalScaling::fit(Context& /*context*/, const Table& table,
                                   const Options& /*options*/, Record& /*metrics*/) {
    return fit_scaling(table, [](const ColumnSummary& own) {
        const double largest = std::max(-own.least, own.most);
        double power = largest > 0 ? std::floor(std::log10(largest)) : 0;
        while (std::pow(10.0, power) <= largest) ++power;
        return std::pair(0.0, std::pow(10.0, power));
    });
}

}  // namespace shoal
