#include "learn/plots/grid_plots.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// With the bound on a map's size, this keeps a page small enough to mail.
constexpr Index most_maps = 12;

/// The axes of a variable that a drawing shows, as places among its own. A curve has no `y`.
struct MapPlane {
    Index x = -1;
    Index y = -1;
};

/// Longitude by latitude. Failing that, the last two axes, with any of those two running across.
MapPlane map_plane(const Grid& grid, const GridVariable& variable) {
    const auto axis = [&](Index a) -> const GridAxis& { return grid.axes[variable.axes[a]]; };
    std::vector<Index> order;
    for (Index a = 0; a < std::ssize(variable.axes); ++a) {
        if (axis(a).length > 1) order.push_back(a);
    }
    std::ranges::stable_sort(order, {}, [&](Index a) {
        return axis(a).is_longitude() ? 2 : axis(a).is_latitude() ? 1 : 0;
    });
    if (order.size() > 1) return {order.back(), order[order.size() - 2]};
    return order.size() == 1 && axis(order[0]).has_numbers() ? MapPlane{order[0]} : MapPlane();
}

/// An axis as it is drawn: its entries in order, and their places.
struct MapSide {
    Axis axis;
    std::vector<Index> order;
    Vector places;
};

/// A region that lies across the seam of the file's longitudes is drawn in one piece.
void close_seam(MapSide& side) {
    Vector& places = side.places;
    Vector gaps(places.size());
    std::adjacent_difference(places.begin(), places.end(), gaps.begin());
    gaps[0] = places.front() + 360 - places.back();
    const Index widest = std::ranges::max_element(gaps) - gaps.begin();
    if (gaps[0] <= 0 || gaps[widest] < 1.5 * gaps[0]) return;
    for (Index i = widest; i < std::ssize(places); ++i) places[i] -= 360;
    std::rotate(places.begin(), places.begin() + widest, places.end());
    std::rotate(side.order.begin(), side.order.begin() + widest, side.order.end());
}

bool grows_downwards(const GridAxis& axis) {
    static const std::set<std::string> pressures{"Pa",   "hPa",      "mb",
                                                 "mbar", "millibar", "millibars"};
    return pressures.contains(axis.units) || axis.name == "depth" || axis.standard_name == "depth";
}

MapSide map_side(const GridAxis& axis, bool is_upright) {
    MapSide side{{axis.name}, std::vector<Index>(axis.length)};
    std::iota(side.order.begin(), side.order.end(), 0);
    const Vector places = axis.places();
    if (!axis.has_numbers() ||
        !std::ranges::all_of(places, [](double place) { return std::isfinite(place); })) {
        side.places.assign(side.order.begin(), side.order.end());
        side.axis.kind = Axis::Kind::whole_numbers;
        side.axis.names.assign(axis.values.texts().begin(), axis.values.texts().end());
        return side;
    }
    const double sign = is_upright && grows_downwards(axis) ? -1 : 1;
    std::ranges::stable_sort(side.order, {}, [&](Index i) { return sign * places[i]; });
    for (const Index i : side.order) side.places.push_back(places[i]);
    if (axis.is_longitude()) {
        side.axis.kind = Axis::Kind::longitudes;
        close_seam(side);
    } else if (axis.is_latitude()) {
        side.axis.kind = Axis::Kind::latitudes;
    } else if (!axis.units.empty()) {
        side.axis.title += fmt::format(" ({})", axis.units);
    }
    return side;
}

/// One plane of a variable, such as one of its levels.
class GridLayer {
public:
    /// `corner` is a place along each of the variable's axes, and 0 along those of the plane.
    GridLayer(const Grid& grid, Index variable, const std::vector<Index>& corner)
        : grid_(grid), variable_(variable) {
        const GridVariable& own = grid.variables[variable];
        const MapPlane plane = map_plane(grid, own);
        std::vector<std::string> parts;
        if (grid.variables.size() > 1) parts.push_back(own.name);
        const Shape shape = grid.shape_of(own);
        for (Index a = 0; a < std::ssize(shape); ++a) {
            const GridAxis& axis = grid.axes[own.axes[a]];
            const Index stride = element_count({shape.begin() + a + 1, shape.end()});
            first_ += corner[a] * stride;
            if (a == plane.x) {
                x_ = map_side(axis, false);
                x_stride_ = stride;
            } else if (a == plane.y) {
                y_ = map_side(axis, true);
                y_stride_ = stride;
            } else {
                parts.push_back(axis.entry(corner[a]));
            }
        }
        name_ = join(parts, ", ");
    }

    Plot plot(const FieldSet& fields, Index field, const Vector& range) const {
        const GridVariable& own = grid_.variables[variable_];
        const std::string unit = !fields.unit.empty() ? fields.unit
                                 : own.units.empty()  ? own.name
                                                      : fmt::format("{} ({})", own.name, own.units);
        const std::string title = fields.names[field] + (name_.empty() ? "" : ", " + name_);
        const Matrix values = values_of(fields.values.row(field));
        if (y_stride_ == 0) {
            const Vector curve(values.values().begin(), values.values().end());
            return {title, Chart{x_.axis, {unit}, {{Series::Mark::line, x_.places, curve, "", 0}}}};
        }
        const bool is_signed = range[0] < 0 && range[1] > 0;
        return {title, CellMap{values, x_.axis, y_.axis, x_.places, y_.places, unit,
                               is_signed || fields.is_signed, range, aspect()}};
    }

    /// The least and the most value of some fields.
    Vector range_of(const Matrix& fields, Range some) const {
        Vector range{NAN, NAN};
        for (Index i = some.begin; i < some.end; ++i) {
            const Matrix values = values_of(fields.row(i));
            for (const double value : values.values()) {
                if (std::isfinite(value))
                    range = {std::fmin(range[0], value), std::fmax(range[1], value)};
            }
        }
        return range;
    }

private:
    Matrix values_of(std::span<const double> by_column) const {
        const Vector cells = grid_.spread(by_column, variable_);
        Matrix values(std::ssize(y_.order), std::ssize(x_.order));
        for (Index i = 0; i < values.rows(); ++i) {
            for (Index j = 0; j < values.columns(); ++j)
                values(i, j) = cells[first_ + y_.order[i] * y_stride_ + x_.order[j] * x_stride_];
        }
        return values;
    }

    /// A region keeps its true shape at its middle latitude.
    double aspect() const {
        if (x_.axis.kind != Axis::Kind::longitudes || y_.axis.kind != Axis::Kind::latitudes)
            return x_.axis.kind == Axis::Kind::whole_numbers && y_.axis.kind == x_.axis.kind ? 1
                                                                                             : 0;
        const double middle = std::min(60.0, std::abs(y_.places.front() + y_.places.back()) / 2);
        return 1 / std::cos(middle * std::numbers::pi / 180);
    }

    const Grid& grid_;
    Index variable_;
    std::string name_;
    MapSide x_;
    MapSide y_{.order = {0}};
    Index first_ = 0;  // among the variable's cells
    Index x_stride_ = 0;
    Index y_stride_ = 0;
};

/// The variable and the corner of each layer that has a feature in it.
std::vector<std::pair<Index, std::vector<Index>>> layers_in_use(const Grid& grid) {
    std::vector<MapPlane> planes;
    planes.reserve(grid.variables.size());
    for (const GridVariable& variable : grid.variables) planes.push_back(map_plane(grid, variable));
    std::set<std::pair<Index, std::vector<Index>>> layers;
    for (const Index cell : grid.cells) {
        if (cell == Grid::no_cell) continue;
        auto layer = grid.locate(cell);
        const MapPlane plane = planes[layer.first];
        if (plane.x < 0) continue;
        layer.second[plane.x] = 0;
        if (plane.y >= 0) layer.second[plane.y] = 0;
        layers.insert(std::move(layer));
    }
    return {layers.begin(), layers.end()};
}

}  // namespace

bool has_maps(const Grid* grid) {
    return grid != nullptr && !layers_in_use(*grid).empty();
}

Gallery map_gallery(const Grid& grid, const FieldSet& fields) {
    const auto corners = layers_in_use(grid);
    const Index count = fields.values.rows();
    const Index depth = std::ssize(corners);
    if (count == 0 || depth == 0) return {};
    const Index shown_layers = std::min(depth, std::max<Index>(3, most_maps / count));
    const Index shown = std::min(count, most_maps / shown_layers);

    Gallery gallery{fields.title, fields.caption, std::vector<Plot>(shown * shown_layers), true};
    for (Index k = 0; k < shown_layers; ++k) {
        const auto& corner = corners[k * (depth - 1) / std::max<Index>(shown_layers - 1, 1)];
        const GridLayer layer(grid, corner.first, corner.second);
        const Vector shared = layer.range_of(fields.values, {0, shown});
        for (Index i = 0; i < shown; ++i) {
            gallery.plots[i * shown_layers + k] = layer.plot(
                fields, i,
                fields.shares_colours ? shared : layer.range_of(fields.values, {i, i + 1}));
        }
    }
    if (shown < count)
        gallery.caption +=
            fmt::format(" The first {} of {} are drawn.", shown, format_count(count));
    if (shown_layers < depth)
        gallery.caption += fmt::format(" Of the grid's {} layers, {} are drawn.",
                                       format_count(depth), shown_layers);
    return gallery;
}

std::string label_of_feature(const Schema& schema, Index feature) {
    const Grid* grid = schema.origin.grid.get();
    const bool is_cell = grid != nullptr && grid->cell_of(feature) != Grid::no_cell;
    return is_cell ? grid->name_of(grid->cells[feature]) : schema.features[feature].name;
}

std::vector<std::string> labels_of_features(const Schema& schema) {
    std::vector<std::string> labels(schema.width());
    for (Index j = 0; j < schema.width(); ++j) labels[j] = label_of_feature(schema, j);
    return labels;
}

}  // namespace shoal
