#include "methods/pca/column_weights.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "shoal/core/text.hpp"
#include "shoal/table/grid.hpp"

namespace shoal::pca {
namespace {

/// Column weights must be a flat list, or have the shape of one input row. With the same count in
/// another shape, such as a transposed grid, they would go to the wrong columns.
void require_shape_of_a_row(const WordOrDataset& weights, Shape of_row) {
    Shape given = weights.shape.empty() ? Shape{weights.values.rows(), weights.values.columns()}
                                        : weights.shape;
    std::erase(given, 1);
    std::erase(of_row, 1);
    if (given.size() <= 1 || given == of_row) return;
    throw input_error(fmt::format(
        "--column-weights {} has the shape {}, but a row of the table has {}. Give the weights in "
        "that shape, or as a list in the order of the columns",
        weights.text, format_shape(given), format_shape(of_row)));
}

/// A weight for each feature, from one for each feature or for each column of the input.
Vector listed_weights(const Schema& schema, const WordOrDataset& option) {
    const auto given = option.values.values();
    const bool whole_input = std::ssize(given) == element_count(schema.origin.shape);
    if (!whole_input && std::ssize(given) != schema.width()) {
        throw input_error(fmt::format("--column-weights {} has {}, but the table has {}",
                                      option.text, counted(std::ssize(given), "value"),
                                      counted(schema.width(), "column")));
    }
    require_shape_of_a_row(option, schema.origin.shape);
    Vector weights;
    for (Index j = 0; j < schema.width(); ++j) {
        const double weight =
            weights.emplace_back(given[whole_input ? schema.origin.positions[j] : j]);
        if (weight >= 0 && std::isfinite(weight)) continue;
        throw input_error(
            fmt::format("--column-weights: the weight of column {} is {}, and weights must be "
                        "finite and not negative",
                        schema.features[j].name, weight));
    }
    return weights;
}

const GridVariable& angle_named(const Schema& schema, const std::string& name) {
    const auto refuse = [&](const std::string& why) {
        return input_error(fmt::format("--column-weights cos:{}: {}", name, why));
    };
    const Grid* grid = schema.origin.grid.get();
    if (grid == nullptr)
        throw refuse(
            "these columns are not the cells of a netCDF grid. Give their weights as "
            "FILE:/dataset");
    const GridVariable* angle = grid->coordinate(name);
    if (angle == nullptr) {
        std::vector<std::string> names;
        for (const GridAxis& axis : grid->axes) names.push_back(axis.name);
        for (const GridVariable& other : grid->auxiliaries) names.push_back(other.name);
        throw refuse(fmt::format("the grid has no such coordinate.{} It has {}",
                                 suggestion(name, names), listed(names)));
    }
    if (angle->values.size() == 0 || angle->values.type() == Type::text)
        throw refuse("that axis has no coordinate of numbers");
    if (!angle->units.empty() && !angle->units.starts_with("deg") &&
        !angle->units.starts_with("Deg"))
        throw refuse(fmt::format("its units are '{}', and must be degrees", angle->units));
    return *angle;
}

Vector cosine_weights(const Schema& schema, const std::string& name) {
    const GridVariable& angle = angle_named(schema, name);
    Vector weights = schema.origin.grid->coordinate_of_columns(angle);
    for (Index j = 0; j < schema.width(); ++j) {
        const double degrees = std::abs(weights[j]);
        if (std::isnan(degrees))
            throw input_error(fmt::format("--column-weights cos:{0}: column {1} has no {0}", name,
                                          schema.features[j].name));
        if (degrees > 90 * (1 + 0x1p-23)) {
            throw input_error(fmt::format(
                "--column-weights cos:{0}: {0} reaches {1}, and a latitude lies between -90 and 90",
                name, format_real(weights[j])));
        }
        // Rounding would leave a pole a tiny weight, of either sign.
        weights[j] = degrees >= 90 ? 0 : std::cos(degrees * std::numbers::pi / 180);
    }
    return weights;
}

}  // namespace

std::optional<std::string> cosine_axis(const WordOrDataset& option) {
    constexpr std::string_view prefix = "cos:";
    if (!option.values.empty() || !option.text.starts_with(prefix)) return std::nullopt;
    return option.text.substr(prefix.size());
}

Vector column_weights(const Schema& schema, const WordOrDataset& option) {
    if (const auto axis = cosine_axis(option)) return cosine_weights(schema, *axis);
    return option.values.empty() ? Vector(schema.width(), 1.0) : listed_weights(schema, option);
}

}  // namespace shoal::pca
