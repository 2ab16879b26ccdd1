#include "shoal/table/grid.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Whether the units are one of CF's spellings, such as degrees_north, degree_N or degreesN.
bool is_in_degrees_towards(std::string_view units, std::string_view word, char letter) {
    return units.starts_with("degree") && (units.ends_with(word) || units.ends_with(letter));
}

bool may_be_degrees(std::string_view units) {
    return units.empty() || units.starts_with("deg");
}

bool fits_together(const Grid& grid) {
    constexpr double most_cells = 0x1p31;
    const auto has_its_values = [](const GridAxis& axis) {
        return axis.length > 0 && (axis.values.size() == 0 || axis.values.size() == axis.length);
    };
    const auto lies_on_axes = [&](const GridVariable& variable) {
        double cells = 1;
        for (const Index axis : variable.axes) {
            if (axis < 0 || axis >= std::ssize(grid.axes)) return false;
            cells *= static_cast<double>(grid.axes[axis].length);
        }
        return cells <= most_cells;
    };
    const auto fills_axes = [&](const GridVariable& variable) {
        return lies_on_axes(variable) &&
               variable.values.size() == element_count(grid.shape_of(variable));
    };
    if (grid.variables.empty() || !std::ranges::all_of(grid.axes, has_its_values) ||
        !std::ranges::all_of(grid.variables, lies_on_axes) ||
        !std::ranges::all_of(grid.auxiliaries, fills_axes))
        return false;
    const Index end = grid.cells_of(std::ssize(grid.variables) - 1).end;
    return std::ranges::all_of(grid.cells,
                               [&](Index cell) { return cell >= Grid::no_cell && cell < end; });
}

}  // namespace

void GridVariable::serialize(Archive& archive) {
    archive("name", name);
    archive.optional("units", units);
    archive.optional("long_name", long_name);
    archive.optional("standard_name", standard_name);
    archive.optional("axes", axes);
    if (archive.loading() ? archive.has("values") : values.size() > 0) archive("values", values);
}

bool GridAxis::is_latitude() const {
    return has_numbers() &&
           (is_in_degrees_towards(units, "north", 'N') || standard_name == "latitude" ||
            ((name == "lat" || name == "latitude") && may_be_degrees(units)));
}

bool GridAxis::is_longitude() const {
    return has_numbers() &&
           (is_in_degrees_towards(units, "east", 'E') || standard_name == "longitude" ||
            ((name == "lon" || name == "longitude") && may_be_degrees(units)));
}

Vector GridAxis::places() const {
    if (has_numbers()) return values.to_vector<double>();
    Vector numbers(length);
    std::iota(numbers.begin(), numbers.end(), 0.0);
    return numbers;
}

std::string GridAxis::entry(Index i) const {
    if (values.size() == 0) return fmt::format("{} {}", name, i);
    if (!has_numbers()) return fmt::format("{} {}", name, values.text_at(i));
    const std::string number = format_real(parse_real(values.text_at(i)).value_or(NAN));
    return fmt::format("{} {}{}", name, number, may_be_degrees(units) ? "" : ' ' + units);
}

void GridAxis::serialize(Archive& archive) {
    GridVariable::serialize(archive);
    archive("length", length);
}

Shape Grid::shape_of(const GridVariable& variable) const {
    Shape shape;
    for (const Index axis : variable.axes) shape.push_back(axes[axis].length);
    return shape;
}

Range Grid::cells_of(Index variable) const {
    Range range;
    for (Index v = 0; v <= variable; ++v)
        range = {range.end, range.end + element_count(shape_of(variables[v]))};
    return range;
}

std::shared_ptr<const Grid> Grid::with_columns(std::span<const Index> columns) const {
    const auto other = std::make_shared<Grid>(*this);
    other->cells.clear();
    for (const Index column : columns) other->cells.push_back(cell_of(column));
    return std::ranges::count(other->cells, no_cell) == std::ssize(columns) ? nullptr : other;
}

Vector Grid::spread(std::span<const double> by_column, Index variable) const {
    const Range own = cells_of(variable);
    Vector values(own.size(), NAN);
    for (Index j = 0; j < std::ssize(by_column); ++j) {
        const Index cell = cell_of(j);
        if (cell >= own.begin && cell < own.end) values[cell - own.begin] = by_column[j];
    }
    return values;
}

const GridVariable* Grid::coordinate(const std::string& name) const {
    const auto axis = std::ranges::find(axes, name, &GridAxis::name);
    if (axis != axes.end()) return &*axis;
    const auto auxiliary = std::ranges::find(auxiliaries, name, &GridVariable::name);
    return auxiliary == auxiliaries.end() ? nullptr : &*auxiliary;
}

Vector Grid::coordinate_of_columns(const GridVariable& coordinate) const {
    const Vector numbers = coordinate.values.to_vector<double>();
    std::vector<Index> along = coordinate.axes;
    for (Index a = 0; a < std::ssize(axes); ++a) {
        if (&axes[a] == &coordinate) along = {a};
    }
    const auto number_at = [&](Index cell) -> double {
        if (cell == no_cell || numbers.empty()) return NAN;
        const auto [variable, places] = locate(cell);
        const std::vector<Index>& own = variables[variable].axes;
        Index at = 0;
        for (const Index axis : along) {
            const auto found = std::ranges::find(own, axis);
            if (found == own.end()) return NAN;
            at = at * axes[axis].length + places[found - own.begin()];
        }
        return numbers[at];
    };
    Vector by_column(cells.size());
    std::ranges::transform(cells, by_column.begin(), number_at);
    return by_column;
}

std::pair<Index, std::vector<Index>> Grid::locate(Index cell) const {
    Index variable = 0;
    Shape shape = shape_of(variables[0]);
    while (cell >= element_count(shape)) {
        cell -= element_count(shape);
        shape = shape_of(variables[++variable]);
    }
    std::vector<Index> places(shape.size());
    for (Index a = std::ssize(shape) - 1; a >= 0; cell /= shape[a--]) places[a] = cell % shape[a];
    return {variable, std::move(places)};
}

std::string Grid::name_of(Index cell) const {
    const auto [variable, places] = locate(cell);
    const bool is_only_cell = cells_of(variable).size() == 1;
    std::vector<std::string> parts;
    if (variables.size() > 1) parts.push_back(variables[variable].name);
    for (std::size_t a = 0; a < places.size(); ++a) {
        const GridAxis& axis = axes[variables[variable].axes[a]];
        if (axis.length > 1 || is_only_cell) parts.push_back(axis.entry(places[a]));
    }
    return join(parts, ", ");
}

void Grid::serialize(Archive& archive) {
    archive("axes", axes);
    archive("variables", variables);
    archive.optional("auxiliaries", auxiliaries);
    archive("cells", cells);
    archive("table", table);
    archive.optional("slices", slices);
    archive.optional("time", time);
    if (archive.loading() && !fits_together(*this))
        throw input_error("the parts of 'grid' do not fit together");
}

void serialize_grid(Archive& archive, std::string_view name, std::shared_ptr<const Grid>& grid) {
    if (archive.loading() ? !archive.has(name) : grid == nullptr) return;
    Grid own = archive.loading() ? Grid() : *grid;
    archive(name, own);
    if (archive.loading()) grid = std::make_shared<const Grid>(std::move(own));
}

std::shared_ptr<const Grid> grid_after(const Schema& before, const std::vector<Column>& columns) {
    if (!before.origin.grid) return nullptr;
    std::unordered_map<std::string_view, Index> places;
    for (Index j = 0; j < std::ssize(columns); ++j) places.emplace(columns[j].name, j);
    std::vector<Index> sources(columns.size(), -1);
    for (Index j = 0; j < before.width(); ++j) {
        const auto found = places.find(before.features[j].name);
        if (found != places.end()) sources[found->second] = j;
    }
    return before.origin.grid->with_columns(sources);
}

}  // namespace shoal
