#include "io/output/result_arrays.hpp"

#include <algorithm>
#include <array>

#include "io/hdf5/objects.hpp"

namespace shoal {

bool is_per_row(const std::string& path) {
    constexpr std::array whole_groups{"model/", "metrics/", "run/", "sample/", "layout/"};
    constexpr std::array sparse_parts{"X/data", "X/indices", "X/indptr", "X/shape"};
    return std::ranges::none_of(whole_groups,
                                [&](const char* group) { return path.starts_with(group); }) &&
           std::ranges::count(sparse_parts, path) == 0;
}

std::optional<Shape> shape_in_result(const std::string& file, const std::string& path) {
    const auto held = h5::lock();
    const h5::Id dataset(H5Dopen2(h5::open_file(file), path.c_str(), H5P_DEFAULT));
    if (!dataset.valid()) return std::nullopt;
    return h5::shape_of_space(h5::Id(H5Dget_space(dataset)));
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
