#include <fmt/format.h>

#include <filesystem>

#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/objects.hpp"
#include "io/output/result_format.hpp"
#include "io/source/open_source.hpp"
#include "shoal/core/text.hpp"
#include "shoal/io/result_file.hpp"

namespace shoal {

namespace {

LongArray open_long_array(hid_t file, const std::string& path, const h5::Checker& check) {
    const auto dataset =
        std::make_shared<h5::Id>(check.own(H5Dopen2(file, path.c_str(), H5P_DEFAULT)));
    const Shape shape = h5::shape_of_space(h5::Id(H5Dget_space(*dataset)));
    const Type type = h5::type_for(h5::Id(H5Dget_type(*dataset))).value_or(Type::text);
    if (shape.empty() || shape.size() > 2 || type == Type::text)
        throw input_error(
            fmt::format("the result is damaged: {} is no vector or matrix of numbers", path));
    const LongArray outline{.columns = shape.size() > 1 ? shape[1] : 0};
    return {type, shape[0],
            [=](Range range) {
                const auto held = h5::lock();
                const h5::Id space(H5Dget_space(*dataset));
                h5::select_rows(space, range);
                return h5::read_selection(*dataset, space, outline.shape_of(range.size()), check);
            },
            outline.columns};
}

/// Leaves the long arrays in the file, and lists them.
Record read_model(hid_t file, const h5::Checker& check, std::vector<std::string>& long_paths) {
    const std::string group = "/model/";
    Record model;
    for (const std::string& path : h5::dataset_paths(file, group)) {
        if (H5Aexists_by_name(file, path.c_str(), sliced_attribute, H5P_DEFAULT) > 0) {
            long_paths.push_back(path.substr(group.size()));
        } else {
            model.put(path.substr(group.size()), h5::read_array(file, path, check));
        }
    }
    return model;
}

Error no_result(const std::string& path) {
    return input_error(fmt::format(
        "{} is not a result of shoal. Name an HDF5 file that a command such as fit, cv or predict "
        "wrote, and put it first",
        path));
}

void require_result_format(hid_t file, const std::string& path) {
    const auto format = h5::read_attribute(file, "format");
    const auto version = h5::read_attribute(file, "format_version");
    if (!format || !version || format->size() != 1 || version->size() != 1 ||
        format->text_at(0) != format_name) {
        throw no_result(path);
    }
    if (parse_integer(version->text_at(0)).value_or(format_version + 1) > format_version) {
        throw input_error(
            fmt::format("{} has format version {}, and this shoal reads up to {}. Use a "
                        "newer shoal",
                        path, version->text_at(0), format_version));
    }
}

std::vector<std::string> list_row_outputs(hid_t file) {
    std::vector<std::string> entries;
    for (const std::string& path : h5::dataset_paths(file)) {
        if (path.starts_with("/model/") || path.starts_with("/metrics/") ||
            path.starts_with("/run/") || path.starts_with("/sample/") ||
            (path.starts_with("/X/") && h5::exists(file, "/X/indptr"))) {
            continue;
        }
        const h5::Id dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
        entries.push_back(fmt::format(
            "{} ({})", path, format_shape(h5::shape_of_space(h5::Id(H5Dget_space(dataset))))));
    }
    return entries;
}

}  // namespace

std::vector<std::string> StoredResult::classes() const {
    const Record& record = model.contains("classes") ? model : metrics;  // `predict` has no model
    std::vector<std::string> names(record.contains("classes") ? record.at("classes").size() : 0);
    for (Index c = 0; c < std::ssize(names); ++c) names[c] = record.at("classes").text_at(c);
    return names;
}

bool StoredResult::has_rows(const std::string& path) const {
    return std::ranges::any_of(row_outputs, [&](const std::string& entry) {
        return entry.starts_with(path.ends_with('/') ? path : path + " (");
    });
}

void StoredResult::serialize(Archive& archive) {
    archive("model", model);
    archive("metrics", metrics);
    archive("run", run);
    archive("sample", sample);
    archive("row_outputs", row_outputs);
}

StoredResult read_result(const Communicator& communicator, const std::string& path) {
    std::vector<std::string> long_paths;
    StoredResult result = communicator.from_root([&] {
        if (std::error_code absent;
            std::filesystem::is_regular_file(path, absent) && !is_hdf5(path))
            throw no_result(path);
        const auto held = h5::lock();
        const h5::Id file = h5::open_file(path);
        require_result_format(file, path);
        const h5::Checker check = h5::reading(path);
        return StoredResult{read_model(file, check, long_paths),
                            h5::read_group(file, "/metrics", check),
                            h5::read_group(file, "/run", check),
                            h5::read_group(file, "/sample", check), list_row_outputs(file)};
    });
    communicator.broadcast(long_paths);
    communicator.agree([&] {
        if (long_paths.empty()) return;
        const auto held = h5::lock();
        const h5::Id file = h5::open_file(path);  // stays open as long as its datasets
        for (const std::string& name : long_paths)
            result.model.put(name, open_long_array(file, "/model/" + name, h5::reading(path)));
    });
    return result;
}

}  // namespace shoal
