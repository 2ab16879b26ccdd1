#include "io/hdf5/forms/netcdf_grid.hpp"

#include <fmt/format.h>

#include <cmath>

#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/forms/netcdf.hpp"
#include "io/hdf5/slice.hpp"
#include "io/source/axis_slice.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

using GridPaths = std::vector<std::string>;

std::vector<Range> kept_runs(const InputFile& file, const std::string& dimension, Index length) {
    const auto cut = file.cuts.find(dimension);
    if (cut == file.cuts.end()) return {{0, length}};
    if (cut->second.back().end <= length) return cut->second;
    throw input_error(file.name_of(dimension) + " is longer than a variable that lies along it");
}

/// Some rows of a coordinate. Numbers keep their type unless they are packed or have gaps.
Array coordinate_values(const InputFile& file, const Part& part, const std::vector<Range>& rows) {
    const Index columns = part.columns();
    const Shape shape{places_in(rows) * columns};
    const Coding& coding = part.coding;
    if (coding.stored == Type::text || coding.levels) {
        const std::vector<std::string> all = texts_of(part);
        std::vector<std::string> kept;
        for (const Range run : rows)
            kept.insert(kept.end(), all.begin() + run.begin * columns,
                        all.begin() + run.end * columns);
        return {std::move(kept), shape};
    }
    Vector numbers(shape[0]);
    double* next = numbers.data();
    for (const Range run : rows) {
        Leases leases;
        Bytes stored(run.size() * part.store->row_bytes());
        part.store->read(run, stored.data(), leases);
        Slice(file, part, run, {0, columns}, stored.data()).to_reals(next, columns);
        next += run.size() * columns;
    }
    const bool has_gaps =
        std::ranges::any_of(numbers, [](double x) { return !(std::abs(x) < 0x1p53); });
    const bool is_plain = !coding.is_scaled() && !coding.time && !has_gaps;
    return visit_type(is_plain ? coding.stored : Type::f64, [&]<class T>(T) {
        const std::vector<T> typed(numbers.begin(), numbers.end());
        return Array(std::span(typed), shape);
    });
}

GridVariable described_variable(const InputFile& file, const std::string& path) {
    return {last_name(path), file.text(path, "units"), file.text(path, "long_name"),
            file.text(path, "standard_name")};
}

/// With the values that the cuts keep, unless it has none or too many.
GridVariable coordinate_variable(const InputFile& file, const std::string& path) {
    GridVariable variable = described_variable(file, path);
    const Dataset dataset(file, path);
    if (dataset.is_bare_dimension() || dataset.shape.empty()) return variable;
    const std::optional<Part> part = array_part(dataset, false);
    if (!part) return variable;
    const std::vector<Range> rows = kept_runs(file, dimensions_of(dataset)[0], part->store->rows());
    if (places_in(rows) > most_columns / std::max<Index>(part->columns(), 1)) return variable;
    variable.values = coordinate_values(file, *part, rows);
    if (part->coding.time) variable.units = "days since 1970-01-01";
    return variable;
}

GridAxis axis_along(const InputFile& file, const std::string& coordinate, Index length) {
    GridAxis axis{coordinate_variable(file, coordinate), length};
    if (axis.values.size() != length) axis.values = {};
    return axis;
}

/// The variables that a table is made of.
GridPaths variables_of_table(const InputFile& file, const std::string& table) {
    if (!file.has_group(table)) return {table};
    GridPaths paths;
    for (const std::string& name : file.members(table)) {
        if (file.has_dataset(child_path(table, name))) paths.push_back(child_path(table, name));
    }
    return paths;
}

/// What a slice may name: a dimension, or a further coordinate along one, as stations have.
struct Sliceable {
    std::string path;
    std::string dimension;
    Index length = 0;
    bool is_along_rows = false;
    bool is_curved = false;  ///< It lies along several dimensions
};

std::map<std::string, Sliceable> sliceables_of(const InputFile& file, const std::string& table) {
    std::map<std::string, Sliceable> found;
    for (const std::string& path : variables_of_table(file, table)) {
        const Dataset dataset(file, path);
        GridPaths axes = dimensions_of(dataset);
        if (spells_texts(dataset)) axes.pop_back();
        if (axes.size() < 2) continue;
        for (std::size_t a = 0; a < axes.size(); ++a) {
            if (!axes[a].empty())
                found.try_emplace(last_name(axes[a]),
                                  Sliceable{axes[a], axes[a], dataset.shape[a], a == 0});
        }
        for (const std::string& other : describing_variables(file, path)) {
            const Dataset coordinate(file, other);
            GridPaths along = dimensions_of(coordinate);
            if (spells_texts(coordinate)) along.pop_back();
            if (along.empty() || along[0].empty()) continue;
            found.try_emplace(last_name(other),
                              Sliceable{other, along[0], coordinate.shape[0],
                                        along == GridPaths{axes[0]}, along.size() > 1});
        }
    }
    return found;
}

/// Narrows the dimensions of one file, a slice at a time.
class CutChooser {
public:
    CutChooser(InputFile& file, const std::string& table)
        : file_(file), name_(file.name_of(table)), sliceables_(sliceables_of(file, table)) {}

    void apply(const AxisSlice& slice) {
        const Sliceable& target = find(slice);
        if (!sliced_.insert(slice.axis).second)
            throw input_error(fmt::format("--slice names {} twice", slice.axis));
        const std::vector<bool> inside =
            slice.entries_in(axis_along(file_, target.path, target.length));
        std::vector<bool>& kept = kept_.try_emplace(target.dimension, inside).first->second;
        for (std::size_t i = 0; i < kept.size(); ++i)
            kept[i] = kept[i] && i < inside.size() && inside[i];
        if (std::ranges::count(kept, true) == 0)
            throw input_error(
                fmt::format("the slices leave no {} of {}", last_name(target.dimension), name_));
        file_.slices.push_back(slice.text);
    }

    /// Applies one of a model's slices, unless the user has given another or the file has no need.
    void inherit(AxisSlice slice, const Grid& fitted) {
        const auto own = std::ranges::find(fitted.axes, slice.axis, &GridAxis::name);
        if (own != fitted.axes.end() && !sliceables_.contains(slice.axis))
            slice.axis = other_name_of(*own);
        const auto target = sliceables_.find(slice.axis);
        if (target == sliceables_.end() || sliced_.contains(slice.axis)) return;
        const bool is_cut_already =
            own != fitted.axes.end() && own->length == target->second.length;
        if (!is_cut_already) apply(slice);
    }

    void finish() const {
        for (const auto& [dimension, kept] : kept_) {
            std::vector<Range>& runs = file_.cuts[dimension];
            for (Index i = 0; i < std::ssize(kept); ++i) {
                if (!kept[i]) continue;
                if (runs.empty() || runs.back().end < i) runs.push_back({i, i});
                ++runs.back().end;
            }
        }
    }

private:
    const Sliceable& find(const AxisSlice& slice) const {
        GridPaths names;
        for (const auto& [name, one] : sliceables_) {
            if (!one.is_along_rows && !one.is_curved) names.push_back(name);
        }
        const auto found = sliceables_.find(slice.axis);
        if (found == sliceables_.end()) {
            throw input_error(fmt::format(
                "--slice {}: {} has no axis '{}'.{} {}", slice.text, name_, slice.axis,
                suggestion(slice.axis, names),
                names.empty() ? "It is no netCDF grid: choose with --columns and --where"
                              : "Its axes are " + listed(names)));
        }
        const Sliceable& target = found->second;
        if (target.is_along_rows)
            throw slice.use_where(file_.text(target.path, "units").find(" since ") !=
                                  std::string::npos);
        if (target.is_curved) {
            throw input_error(fmt::format(
                "--slice {}: {} varies along more than one axis of {}. Slice one of these: {}",
                slice.text, slice.axis, name_, listed(names)));
        }
        if (target.length > most_columns)
            throw input_error(fmt::format("{} is past the limit of {}", file_.name_of(target.path),
                                          counted(most_columns, "value")));
        return target;
    }

    /// One centre's `lat` is another's `latitude`.
    std::string other_name_of(const GridAxis& fitted) const {
        for (const auto& [name, one] : sliceables_) {
            if (one.is_along_rows || one.is_curved) continue;
            const GridAxis axis = axis_along(file_, one.path, one.length);
            if ((axis.is_latitude() && fitted.is_latitude()) ||
                (axis.is_longitude() && fitted.is_longitude()))
                return name;
        }
        return "";
    }

    InputFile& file_;
    std::string name_;
    std::map<std::string, Sliceable> sliceables_;
    std::set<std::string> sliced_;
    std::map<std::string, std::vector<bool>> kept_;  // by dimension
};

/// Collects the variables of a table, with each dimension and further coordinate once.
class GridBuilder {
public:
    explicit GridBuilder(const Hdf5Shard& shard) : file_(shard.file()) {
        grid_.table = shard.table;
        grid_.slices = file_.slices;
        for (const std::string& path : variables_of_table(file_, shard.table))
            std::ranges::move(describing_variables(file_, path),
                              std::inserter(describing_, describing_.end()));
    }

    /// The number of the part's first cell, or `Grid::no_cell`.
    Index add(const Part& part) {
        if (!part.store || part.row_shape.empty() || element_count(part.row_shape) == 0 ||
            describing_.contains(part.path) || !file_.has_dataset(part.path))
            return Grid::no_cell;
        const GridPaths axes = dimensions_of(Dataset(file_, part.path));
        if (axes.size() <= part.row_shape.size() || std::ranges::count(axes, "") > 0)
            return Grid::no_cell;
        GridVariable variable = described_variable(file_, part.path);
        for (std::size_t a = 0; a < part.row_shape.size(); ++a) {
            const Index place = place_of(axes[a + 1]);
            if (place == std::ssize(dimensions_)) {
                dimensions_.push_back(axes[a + 1]);
                grid_.axes.push_back(axis_along(file_, axes[a + 1], part.row_shape[a]));
            }
            variable.axes.push_back(place);
        }
        if (grid_.shape_of(variable) != part.row_shape) return Grid::no_cell;
        grid_.variables.push_back(std::move(variable));
        return grid_.cells_of(std::ssize(grid_.variables) - 1).begin;
    }

    /// A matrix with no coordinate for its columns is a table like any other.
    std::shared_ptr<const Grid> finish(std::vector<Index> cells, std::string time) {
        for (const std::string& path : describing_) add_auxiliary(path);
        const auto has_values = [](const GridAxis& axis) { return axis.values.size() > 0; };
        const bool is_plain = grid_.axes.size() < 2 && grid_.auxiliaries.empty() &&
                              grid_.slices.empty() && std::ranges::none_of(grid_.axes, has_values);
        if (grid_.variables.empty() || is_plain) return nullptr;
        grid_.cells = std::move(cells);
        grid_.time = std::move(time);
        return std::make_shared<const Grid>(std::move(grid_));
    }

private:
    Index place_of(const std::string& dimension) const {
        return std::ranges::find(dimensions_, dimension) - dimensions_.begin();
    }

    void add_auxiliary(const std::string& path) {
        const Dataset dataset(file_, path);
        GridPaths along = dimensions_of(dataset);
        if (spells_texts(dataset)) along.pop_back();
        std::vector<Index> axes;
        for (const std::string& dimension : along) axes.push_back(place_of(dimension));
        if (axes.empty() || std::ranges::count(axes, std::ssize(dimensions_)) > 0 ||
            place_of(path) < std::ssize(dimensions_))
            return;
        GridVariable coordinate = coordinate_variable(file_, path);
        coordinate.axes = std::move(axes);
        if (coordinate.values.size() == element_count(grid_.shape_of(coordinate)))
            grid_.auxiliaries.push_back(std::move(coordinate));
    }

    const InputFile& file_;
    Grid grid_;
    GridPaths dimensions_;  // of `grid_.axes`
    std::set<std::string> describing_;
};

}  // namespace

void choose_cuts(InputFile& file, const std::string& table, const SourceOptions& options) {
    const bool inherits = options.fitted_grid && !options.fitted_grid->slices.empty();
    if (options.slices.empty() && !inherits) return;
    if (options.transpose.value_or(false))
        throw input_error("a slice cuts a grid of columns, and --transpose makes rows of those");
    CutChooser chooser(file, table);
    for (const std::string& text : options.slices) chooser.apply(AxisSlice::parse(text));
    for (const std::string& text : inherits ? options.fitted_grid->slices : GridPaths())
        chooser.inherit(AxisSlice::parse(text), *options.fitted_grid);
    chooser.finish();
}

std::optional<Cut> cut_of(const Dataset& dataset) {
    if (dataset.file.cuts.empty()) return std::nullopt;
    const GridPaths axes = dimensions_of(dataset);
    Cut cut;
    bool keeps_all = true;
    for (std::size_t a = 1; a < axes.size(); ++a) {
        cut.push_back(kept_runs(dataset.file, axes[a], dataset.shape[a]));
        keeps_all = keeps_all && places_in(cut.back()) == dataset.shape[a];
    }
    return keeps_all ? std::nullopt : std::optional(std::move(cut));
}

std::optional<Part> time_part(const Hdf5Shard& shard) {
    if (shard.row_dimension.empty() || !shard.file().has_dataset(shard.row_dimension))
        return std::nullopt;
    const Dataset dataset(shard.file(), shard.row_dimension);
    std::optional<Part> part =
        dataset.is_bare_dimension() ? std::nullopt : array_part(dataset, false);
    const bool fits = part && part->coding.time && part->columns() == 1 &&
                      part->store->rows() == shard.layout().rows;
    return fits ? part : std::nullopt;
}

std::shared_ptr<const Grid> grid_of_fields(const Hdf5Shard& shard) {
    if (!shard.file().from_netcdf || shard.is_transposed) return nullptr;
    GridBuilder builder(shard);
    std::map<const Part*, Index> first_cells;
    std::vector<Index> cells;
    std::string time;
    for (Index j = 0; j < std::ssize(shard.layout().fields); ++j) {
        const Field& field = shard.layout().fields[j];
        const Part& part = shard.part_of(j);
        if (field.date && part.path == shard.row_dimension) time = field.name;
        const auto [entry, is_new] = first_cells.try_emplace(&part, Grid::no_cell);
        if (is_new && field.role == Field::Role::value) entry->second = builder.add(part);
        cells.push_back(entry->second == Grid::no_cell ? Grid::no_cell
                                                       : entry->second + shard.column_of(j));
    }
    return builder.finish(std::move(cells), std::move(time));
}

std::vector<std::string> dimensions_of_first_field(const Hdf5Shard& shard) {
    if (!shard.file().from_netcdf || shard.layout().fields.empty() ||
        !shard.file().has_dataset(shard.part_of(0).path))
        return {};
    GridPaths names = dimensions_of(Dataset(shard.file(), shard.part_of(0).path));
    std::ranges::transform(names, names.begin(), last_name);
    return names;
}

std::string note_of_slices(const Grid& grid) {
    GridPaths sides;
    for (const GridAxis& axis : grid.axes)
        sides.push_back(fmt::format("{} {}", format_count(axis.length), axis.name));
    return fmt::format("{} keeps {}", "--slice " + join(grid.slices, " --slice "),
                       join(sides, " by "));
}

}  // namespace shoal::h5
