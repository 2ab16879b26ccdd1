#include "io/output/result_arrays.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "io/hdf5/objects.hpp"
#include "io/output/result_format.hpp"
#include "io/source/file_kind.hpp"

namespace shoal {

bool is_per_row(const std::string& path) {
    constexpr std::array whole_groups{"model/", "metrics/", "run/", "sample/", "layout/"};
    constexpr std::array sparse_parts{"X/data", "X/indices", "X/indptr", "X/shape"};
    return std::ranges::none_of(whole_groups,
                                [&](const char* group) { return path.starts_with(group); }) &&
           std::ranges::count(sparse_parts, path) == 0;
}

std::vector<std::string> paths_in_result(const std::string& file) {
    const auto held = h5::lock();
    std::vector<std::string> paths = h5::dataset_paths(h5::open_file(file));
    for (std::string& path : paths) path.erase(0, 1);
    return paths;
}

std::optional<Shape> shape_in_result(const std::string& file, const std::string& path) {
    const auto held = h5::lock();
    const h5::Id dataset(H5Dopen2(h5::open_file(file), path.c_str(), H5P_DEFAULT));
    if (!dataset.valid()) return std::nullopt;
    return h5::shape_of_space(h5::Id(H5Dget_space(dataset)));
}

Index stored_result_bytes(const std::string& file) {
    if (std::error_code absent; !std::filesystem::is_regular_file(file, absent) || !is_hdf5(file))
        return 0;
    const auto held = h5::lock();
    const h5::Id opened = h5::open_file(file);
    Index bytes = 0;
    for (const char* group : {"/model", "/metrics", "/sample"}) {
        if (!h5::exists(opened, group)) continue;
        for (const std::string& path : h5::dataset_paths(opened, group)) {
            const h5::Id dataset(H5Dopen2(opened, path.c_str(), H5P_DEFAULT));
            if (H5Aexists(dataset, sliced_attribute) > 0) continue;
            const h5::Id type(H5Dget_type(dataset));
            const Index each = static_cast<Index>(H5Tget_size(type)) +
                               (H5Tget_class(type) == H5T_STRING ? Index{sizeof(std::string)} : 0);
            const Index count = H5Sget_simple_extent_npoints(h5::Id(H5Dget_space(dataset)));
            bytes +=
                std::clamp<Index>(count, 0, (Index{1} << 48) / std::max<Index>(each, 1)) * each;
        }
    }
    return bytes;
}

Array read_from_result(const std::string& file, const std::string& path,
                       std::optional<Range> rows) {
    const auto held = h5::lock();
    const h5::Checker check = h5::reading(file);
    const h5::Id dataset = check.own(H5Dopen2(h5::open_file(file), path.c_str(), H5P_DEFAULT));
    const h5::Id space = check.own(H5Dget_space(dataset));
    Shape shape = h5::shape_of_space(space);
    if (rows) {
        h5::select_rows(space, *rows);
        shape.front() = rows->size();
    }
    return h5::read_selection(dataset, space, shape, check);
}

}  // namespace shoal
