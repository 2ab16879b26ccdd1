#include "io/hdf5/forms/netcdf.hpp"

#include <array>
#include "io/hdf5/forms/forms.hpp"

#include "shoal/core/random.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

std::string path_of_reference(hid_t file, const void* reference) {
    const Id object(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, reference));
    std::string path(std::max<Index>(H5Iget_name(object, nullptr, 0), 0), '\0');
    H5Iget_name(object, path.data(), path.size() + 1);
    return path;
}

bool is_letters(const Dataset& dataset) {
    return H5Tget_class(dataset.type) == H5T_STRING && H5Tget_size(dataset.type) == 1;
}

/// Whether the dimension counts rows and not letters: it is the first axis of some variable other
/// than a `char` vector.
bool counts_rows(const InputFile& file, const std::string& dimension) {
    const std::string group = parent_path(dimension);
    return std::ranges::any_of(file.members(group), [&](const std::string& name) {
        if (!file.has_dataset(child_path(group, name))) return false;
        const Dataset other(file, child_path(group, name));
        const std::vector<std::string> axes = dimensions_of(other);
        return !other.is_bare_dimension() && !axes.empty() && axes[0] == dimension &&
               (!is_letters(other) || axes.size() > 1);
    });
}

bool has_unlimited_rows(const Dataset& dataset) {
    std::array<hsize_t, H5S_MAX_RANK> limits{};
    H5Sget_simple_extent_dims(Id(H5Dget_space(dataset.id)), nullptr, limits.data());
    return limits[0] == H5S_UNLIMITED;
}

/// Some stored rows, or zeros in their place, and then rows of one repeated byte.
class PaddedRows final : public RowStore {
public:
    PaddedRows(std::shared_ptr<const RowStore> first, Index first_rows, Index rows, Index row_bytes,
               std::byte filler)
        : RowStore(rows, row_bytes),
          first_(std::move(first)),
          first_rows_(first_rows),
          filler_(filler) {}

    void read(Range rows, std::byte* out, Leases& leases) const override {
        const Index stored = std::clamp<Index>(first_rows_ - rows.begin, 0, rows.size());
        std::fill_n(out, stored * row_bytes(), std::byte{0});
        if (first_ && stored > 0) first_->read({rows.begin, rows.begin + stored}, out, leases);
        std::fill(out + stored * row_bytes(), out + rows.size() * row_bytes(), filler_);
    }

    Index cache_bytes() const override { return first_ ? first_->cache_bytes() : 0; }

private:
    std::shared_ptr<const RowStore> first_;
    Index first_rows_;
    std::byte filler_;
};

Coordinate coordinate_at(const InputFile& file, const std::string& path) {
    Coordinate coordinate{last_name(path), file.text(path, "units")};
    const Dataset dataset(file, path);
    const auto part = dataset.is_bare_dimension() ? std::nullopt : array_part(dataset, false);
    if (!part || part->store->rows() * part->columns() > most_columns) return coordinate;
    if (part->coding.time) coordinate.units.clear();
    for (const std::string& text : texts_of(*part)) {
        coordinate.values.push_back(number_in(text).value_or(
            static_cast<double>(hash_bytes(std::as_bytes(std::span(text))))));
    }
    return coordinate;
}

std::vector<std::string> variables_in(const InputFile& file, const std::string& path,
                                      const std::string& attribute) {
    std::vector<std::string> paths;
    for (const std::string& name : split(file.text(path, attribute), ' ')) {
        const std::string other = child_path(parent_path(path), name);
        if (!name.empty() && file.has_dataset(other)) paths.push_back(other);
    }
    return paths;
}

}  // namespace

std::vector<std::string> dimensions_of(const Dataset& dataset) {
    if (!dataset.file.from_netcdf || dataset.shape.empty()) return {};
    std::vector<std::string> paths(dataset.shape.size());
    if (dataset.file.text(dataset.path, "CLASS") == "DIMENSION_SCALE") paths[0] = dataset.path;
    const Id attribute(H5Aopen(dataset.id, "DIMENSION_LIST", H5P_DEFAULT));
    if (!attribute.valid() ||
        shape_of_space(Id(H5Aget_space(attribute))) != Shape{std::ssize(paths)})
        return paths;
    // For each axis, a list of references to its scales. netCDF attaches one.
    std::vector<hvl_t> scales(paths.size());
    reading(dataset.name())(H5Aread(attribute, Id(H5Tvlen_create(H5T_STD_REF_OBJ)), scales.data()));
    for (std::size_t axis = 0; axis < paths.size(); ++axis) {
        if (scales[axis].len > 0) paths[axis] = path_of_reference(dataset.id, scales[axis].p);
        H5free_memory(scales[axis].p);
    }
    return paths;
}

Index records_along(const Dataset& dataset) {
    const InputFile& file = dataset.file;
    if (!file.from_netcdf || !has_unlimited_rows(dataset)) return dataset.shape[0];
    if (file.record_counts.empty()) {
        for (const std::string& path : dataset_paths(file.id)) {
            const Dataset other(file, path);
            if (!has_unlimited_rows(other)) continue;
            Index& count = file.record_counts[dimensions_of(other)[0]];
            count = std::max(count, other.shape[0]);
        }
    }
    const std::string dimension = dimensions_of(dataset)[0];
    return dimension.empty() ? dataset.shape[0]
                             : std::max(dataset.shape[0], file.record_counts[dimension]);
}

void pad_with_gaps(Part& part, Index rows) {
    const Index stored = part.store->rows();
    if (stored >= rows) return;
    if (rows > most_rows) throw input_error(part.path + " lies along a dimension that is too long");
    part.mask =
        std::make_shared<Part>(Part{.store = std::make_shared<PaddedRows>(
                                        nullptr, stored, rows, part.columns(), std::byte{1})});
    part.store = std::make_shared<PaddedRows>(part.store, stored, rows, part.store->row_bytes(),
                                              std::byte{0});
    part.coding.masked = true;
}

bool spells_texts(const Dataset& dataset) {
    if (!dataset.file.from_netcdf || dataset.shape.empty() || !is_letters(dataset)) return false;
    if (dataset.shape.size() > 1) return true;
    // A `char` vector is one text, unless its dimension counts rows, as with a flag for each
    // station.
    const std::string dimension = dimensions_of(dataset)[0];
    return !dimension.empty() && !counts_rows(dataset.file, dimension);
}

std::vector<std::string> describing_variables(const InputFile& file, const std::string& path) {
    std::vector<std::string> paths;
    for (const char* attribute : {"bounds", "climatology", "coordinates"})
        std::ranges::move(variables_in(file, path, attribute), std::back_inserter(paths));
    return paths;
}

std::vector<Coordinate> grid_of(const Dataset& dataset, const std::string& row_dimension) {
    const InputFile& file = dataset.file;
    std::vector<std::string> paths = dimensions_of(dataset);
    if (spells_texts(dataset)) paths.pop_back();
    std::erase(paths, row_dimension);
    std::erase(paths, "");
    if (paths.empty()) return {};
    // A scalar coordinate, such as the start of a forecast, may well differ from file to file.
    std::vector<std::string> auxiliary = variables_in(file, dataset.path, "coordinates");
    std::ranges::sort(auxiliary);
    for (const std::string& path : auxiliary) {
        const std::vector<std::string> axes = dimensions_of(Dataset(file, path));
        if (!axes.empty() && std::ranges::count(axes, row_dimension) == 0 &&
            std::ranges::count(paths, path) == 0)
            paths.push_back(path);
    }
    std::vector<Coordinate> grid;
    grid.reserve(paths.size());
    for (const std::string& path : paths) grid.push_back(coordinate_at(file, path));
    return grid;
}

}  // namespace shoal::h5
