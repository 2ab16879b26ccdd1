#include "io/output/netcdf_file.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "io/hdf5/objects.hpp"
#include "io/source/file_kind.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Lays datasets out as the netCDF library does: a dimension is an HDF5 dimension scale, which
/// lists the variables along it and is listed by them.
class NetcdfFile {
public:
    NetcdfFile(const std::string& path, const std::string& name) : check_(h5::writing(name)) {
        const h5::Id creation(H5Pcreate(H5P_FILE_CREATE));
        check_(H5Pset_link_creation_order(creation, in_order));
        check_(H5Pset_attr_creation_order(creation, in_order));
        check_(H5Pset_obj_track_times(creation, false));
        file_ = check_.own(H5Fcreate(path.c_str(), H5F_ACC_EXCL, creation, h5::file_access()));
        set_text(file_, "_NCProperties", "version=2");
        set_text(file_, "Conventions", "CF-1.8");
    }

    /// The name itself or, if the file has that already, with underscores after it.
    std::string free_name(std::string name) {
        std::ranges::replace(name, '/', '_');
        while (name.empty() || !names_.insert(name).second) name += '_';
        return name;
    }

    /// Returns the dimension's number.
    Index add_dimension(const GridAxis& axis) {
        const std::string name = free_name(axis.name);
        const bool is_bare = axis.values.size() == 0;
        h5::Id dataset = is_bare ? create(name, H5T_IEEE_F32BE, {axis.length})
                                 : write(name, axis, {axis.length});
        set_text(dataset, "CLASS", "DIMENSION_SCALE");
        set_text(dataset, "NAME",
                 is_bare ? fmt::format("This is a netCDF dimension but not a netCDF variable.{:10}",
                                       axis.length)
                         : name);
        const auto number = static_cast<std::int32_t>(dimensions_.size());
        h5::write_attribute(dataset, "_Netcdf4Dimid", Array(std::span(&number, 1), {}), check_);
        dimensions_.push_back({std::move(dataset), reference_to(name), axis.length});
        return number;
    }

    /// Returns its name in the file.
    std::string add_coordinate(const GridVariable& coordinate,
                               const std::vector<Index>& dimensions) {
        std::string name = free_name(coordinate.name);
        attach(write(name, coordinate, shape_along(dimensions)), name, dimensions);
        return name;
    }

    /// A variable of doubles, whose values `map_at` gives a map at a time. The first `outer`
    /// dimensions count the maps.
    std::string add_maps(const GridVariable& variable, const std::vector<Index>& dimensions,
                         Index outer, const std::string& coordinates,
                         const std::function<Vector(Index)>& map_at) {
        std::string name = free_name(variable.name);
        const Shape shape = shape_along(dimensions);
        const h5::Id dataset = create(name, H5T_NATIVE_DOUBLE, shape);
        const double missing = NAN;
        h5::write_attribute(dataset, "_FillValue", Array(std::span(&missing, 1), {1}), check_);
        describe(dataset, variable);
        set_text(dataset, "coordinates", coordinates);
        attach(dataset, name, dimensions);

        const h5::Id space = check_.own(H5Dget_space(dataset));
        std::vector<hsize_t> corner(shape.size());
        std::vector<hsize_t> lengths(shape.begin(), shape.end());
        std::fill_n(lengths.begin(), outer, 1);
        for (Index i = 0; i < element_count({shape.begin(), shape.begin() + outer}); ++i) {
            for (Index a = outer - 1, rest = i; a >= 0; rest /= shape[a--])
                corner[a] = rest % shape[a];
            const Vector map = map_at(i);
            check_(H5Sselect_hyperslab(space, H5S_SELECT_SET, corner.data(), nullptr,
                                       lengths.data(), nullptr));
            check_(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, h5::make_space({std::ssize(map)}), space,
                            H5P_DEFAULT, map.data()));
        }
        return name;
    }

    void close() {
        const h5::Id type(H5Tcreate(H5T_COMPOUND, sizeof(Use)));
        check_(H5Tinsert(type, "dataset", offsetof(Use, dataset), H5T_STD_REF_OBJ));
        check_(H5Tinsert(type, "dimension", offsetof(Use, axis), H5T_NATIVE_INT));
        for (const Dimension& dimension : dimensions_) {
            if (!dimension.uses.empty())
                set(dimension.dataset, "REFERENCE_LIST", type, {std::ssize(dimension.uses)},
                    dimension.uses.data());
        }
        dimensions_.clear();
        check_(H5Fclose(file_.release()));
    }

private:
    static constexpr unsigned in_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;

    struct Use {
        hobj_ref_t dataset;
        int axis;
        int padding = 0;
    };
    struct Dimension {
        h5::Id dataset;
        hobj_ref_t reference;
        Index length;
        std::vector<Use> uses;
    };

    Shape shape_along(const std::vector<Index>& dimensions) const {
        Shape shape;
        for (const Index number : dimensions) shape.push_back(dimensions_[number].length);
        return shape;
    }

    hobj_ref_t reference_to(const std::string& name) const {
        hobj_ref_t reference{};
        check_(H5Rcreate(&reference, file_, name.c_str(), H5R_OBJECT, -1));
        return reference;
    }

    h5::Id create(const std::string& name, hid_t type, const Shape& shape) const {
        const h5::Id creation(H5Pcreate(H5P_DATASET_CREATE));
        check_(H5Pset_attr_creation_order(creation, in_order));
        check_(H5Pset_obj_track_times(creation, false));
        return check_.own(H5Dcreate2(file_, name.c_str(), type, h5::make_space(shape), H5P_DEFAULT,
                                     creation, H5P_DEFAULT));
    }

    h5::Id write(const std::string& name, const GridVariable& coordinate,
                 const Shape& shape) const {
        const Array& values = coordinate.values;
        const bool is_text = values.type() == Type::text;
        const h5::Id type =
            is_text ? h5::varying_text_type() : h5::Id(H5Tcopy(h5::native_type(values.type())));
        std::vector<const char*> texts;
        for (const std::string& text : values.texts()) texts.push_back(text.c_str());
        h5::Id dataset = create(name, type, shape);
        check_(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                        is_text ? static_cast<const void*>(texts.data()) : values.bytes().data()));
        describe(dataset, coordinate);
        return dataset;
    }

    void describe(hid_t dataset, const GridVariable& variable) const {
        set_text(dataset, "units", variable.units);
        set_text(dataset, "long_name", variable.long_name);
        set_text(dataset, "standard_name", variable.standard_name);
    }

    void attach(hid_t dataset, const std::string& name, const std::vector<Index>& dimensions) {
        std::vector<hvl_t> scales;
        for (const Index number : dimensions) {
            dimensions_[number].uses.push_back(
                {reference_to(name), static_cast<int>(scales.size())});
            scales.push_back({1, &dimensions_[number].reference});
        }
        set(dataset, "DIMENSION_LIST", h5::Id(H5Tvlen_create(H5T_STD_REF_OBJ)),
            {std::ssize(scales)}, scales.data());
    }

    void set(hid_t object, const char* name, hid_t type, const Shape& shape,
             const void* values) const {
        check_(H5Awrite(check_.own(H5Acreate2(object, name, type, h5::make_space(shape),
                                              H5P_DEFAULT, H5P_DEFAULT)),
                        type, values));
    }

    /// ASCII is netCDF's classic `char`, and other text its `string`. An empty text is left out.
    void set_text(hid_t object, const char* name, const std::string& text) const {
        if (text.empty()) return;
        if (std::ranges::any_of(text, [](unsigned char byte) { return byte > 127; }))
            return h5::write_attribute(object, name, Array(std::vector{text}, {1}), check_);
        const h5::Id type(H5Tcopy(H5T_C_S1));
        check_(H5Tset_size(type, text.size() + 1));
        set(object, name, type, {}, text.c_str());
    }

    h5::Checker check_;
    h5::Id file_;
    std::vector<Dimension> dimensions_;
    std::set<std::string> names_;
};

/// The variables that have a column among their cells.
std::vector<Index> variables_in_use(const Grid& grid) {
    std::vector<Index> used;
    for (Index v = 0; v < std::ssize(grid.variables); ++v) {
        const Range own = grid.cells_of(v);
        if (std::ranges::any_of(grid.cells,
                                [&](Index cell) { return cell >= own.begin && cell < own.end; }))
            used.push_back(v);
    }
    return used;
}

}  // namespace

bool is_netcdf_name(const std::string& path) {
    return ending_of(path) == ".nc" || ending_of(path) == ".nc4";
}

std::vector<std::string> write_netcdf(const std::string& path, const std::string& name,
                                      const NetcdfMaps& maps) {
    const auto held = h5::lock();
    const Grid& grid = maps.grid;
    NetcdfFile file(path, name);
    for (const GridAxis& axis : grid.axes) file.add_dimension(axis);  // so they keep their numbers
    std::vector<Index> outer;
    outer.reserve(maps.outer.size());
    for (const GridAxis& axis : maps.outer) outer.push_back(file.add_dimension(axis));
    std::vector<std::string> auxiliaries;
    auxiliaries.reserve(grid.auxiliaries.size());
    for (const GridVariable& coordinate : grid.auxiliaries)
        auxiliaries.push_back(file.add_coordinate(coordinate, coordinate.axes));

    const std::vector<Index> used = variables_in_use(grid);
    std::vector<std::string> names;
    for (const Index v : used) {
        const GridVariable& own = grid.variables[v];
        std::vector<Index> dimensions = outer;
        dimensions.insert(dimensions.end(), own.axes.begin(), own.axes.end());
        std::vector<std::string> coordinates;
        for (std::size_t k = 0; k < auxiliaries.size(); ++k) {
            const auto is_own = [&](Index axis) { return std::ranges::count(own.axes, axis) > 0; };
            if (std::ranges::all_of(grid.auxiliaries[k].axes, is_own))
                coordinates.push_back(auxiliaries[k]);
        }
        const GridVariable variable{
            .name = used.size() > 1 ? maps.name + '_' + own.name : maps.name,
            .units = maps.has_units ? own.units : "",
            .long_name =
                fmt::format("{} of {}{}", maps.name,
                            own.long_name.empty() ? own.name : own.long_name, maps.remark)};
        names.push_back(file.add_maps(variable, dimensions, std::ssize(outer),
                                      join(coordinates, " "),
                                      [&](Index i) { return grid.spread(maps.values.row(i), v); }));
    }
    file.close();
    return names;
}

}  // namespace shoal
