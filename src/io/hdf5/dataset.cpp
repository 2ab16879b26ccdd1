#include "io/hdf5/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "io/source/file_kind.hpp"
#include "io/source/source.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

H5I_type_t kind_of_object(hid_t file, const std::string& path) {
    const Id object(H5Oopen(file, path.c_str(), H5P_DEFAULT));
    return object.valid() ? H5Iget_type(object) : H5I_BADID;
}

/// The product of the lengths, as a double so that it cannot overflow. They count as unsigned.
double claimed_count(std::span<const Index> lengths) {
    double count = 1;
    for (const Index length : lengths) count *= static_cast<double>(static_cast<hsize_t>(length));
    return count;
}

}  // namespace

InputFile::InputFile(const std::string& file_path, ReadingResources given)
    : path(file_path),
      id(open_file(file_path)),
      raw(File::for_reading(file_path)),
      resources(given),
      from_matlab(raw.bytes_at(0, 6) == "MATLAB"),  // the start of its user block
      from_shoal(text("/", "format") == "shoal"),
      // Before release 4.4.1, netCDF left no mark on a file as a whole.
      from_netcdf(has_attribute("/", "_NCProperties") || has_attribute("/", "_nc3_strict") ||
                  (!from_shoal && ending_of(path).starts_with(".nc"))) {}

std::optional<std::string> InputFile::obstacle_at(const std::string& object) const {
    if (object == "/") return std::nullopt;
    const Id opened(H5Oopen(id, object.c_str(), H5P_DEFAULT));
    if (opened.valid()) return std::nullopt;
    const std::string reason = last_reason();
    if (auto earlier = obstacle_at(parent_path(object))) return earlier;
    H5L_info_t link{};
    if (H5Lget_info(id, object.c_str(), &link, H5P_DEFAULT) < 0) return std::nullopt;
    if (link.type == H5L_TYPE_HARD) {
        return fmt::format(
            "{} cannot be opened: {}. It is damaged, or was written by a newer HDF5 than the {}.{} "
            "of this build",
            name_of(object), reason, H5_VERS_MAJOR, H5_VERS_MINOR);
    }
    std::string target(link.u.val_size, '\0');
    H5Lget_val(id, object.c_str(), target.data(), target.size(), H5P_DEFAULT);
    const char* other_file = nullptr;
    const char* other_object = target.c_str();
    if (link.type == H5L_TYPE_EXTERNAL)
        H5Lunpack_elink_val(target.data(), target.size(), nullptr, &other_file, &other_object);
    return fmt::format("{} is a link to {}{}, which is lost or cannot be opened", name_of(object),
                       other_file != nullptr ? std::string(other_file) + ':' : "", other_object);
}

void InputFile::require_no_obstacle(const std::string& object) const {
    if (const auto obstacle = obstacle_at(object)) throw input_error(*obstacle);
}

bool InputFile::has_dataset(const std::string& object) const {
    return kind_of_object(id, object) == H5I_DATASET;
}

bool InputFile::has_group(const std::string& object) const {
    return kind_of_object(id, object) == H5I_GROUP;
}

bool InputFile::has_attribute(const std::string& object, const std::string& name) const {
    return H5Aexists_by_name(id, object.c_str(), name.c_str(), H5P_DEFAULT) > 0;
}

std::optional<Array> InputFile::attribute(const std::string& object,
                                          const std::string& name) const {
    if (!has_attribute(object, name)) return std::nullopt;
    try {
        return read_attribute(Id(H5Oopen(id, object.c_str(), H5P_DEFAULT)), name);
    } catch (const Error& error) {
        throw input_error(fmt::format("{}: {}", name_of(object), error.what()));
    }
}

std::string InputFile::text(const std::string& object, const std::string& name) const {
    const auto value = attribute(object, name);
    return value && value->size() == 1 ? value->text_at(0) : "";
}

std::vector<std::string> InputFile::members(const std::string& group) const {
    const Checker check = reading(name_of(group));
    const Id opened = check.own(H5Gopen2(id, group.c_str(), H5P_DEFAULT));
    unsigned order = 0;
    check(H5Pget_link_creation_order(check.own(H5Gget_create_plist(opened)), &order));
    const bool tracked = (order & H5P_CRT_ORDER_TRACKED) != 0;
    std::vector<std::string> names;
    const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* out) -> herr_t {
        static_cast<std::vector<std::string>*>(out)->emplace_back(name);
        return 0;
    };
    check(H5Literate(opened, tracked ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, nullptr,
                     collect, &names));
    if (tracked) return names;
    std::ranges::sort(names, [](const std::string& a, const std::string& b) {
        return strverscmp(a.c_str(), b.c_str()) < 0;
    });
    return names;
}

std::string child_path(const std::string& group, const std::string& name) {
    if (name.starts_with('/')) return name;
    return group == "/" ? group + name : group + '/' + name;
}

std::string parent_path(const std::string& path) {
    return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

std::string last_name(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

Dataset::Dataset(const InputFile& input, std::string object)
    : file(input), path(std::move(object)) {
    const Checker check = reading(name());
    id = Id(H5Dopen2(file.id, path.c_str(), dataset_access()));
    if (!id.valid()) throw input_error(file.obstacle_at(path).value_or(name() + " is lost"));
    type = check.own(H5Dget_type(id));
    shape = shape_of_space(check.own(H5Dget_space(id)));
}

bool Dataset::is_vector() const {
    return !shape.empty() && std::ranges::count(shape, 1) >= std::ssize(shape) - 1;
}

bool Dataset::is_bare_dimension() const {
    return file.text(path, "NAME").starts_with("This is a netCDF dimension but not");
}

Shape Dataset::table_shape(bool transposed) const {
    return transposed ? Shape(shape.rbegin(), shape.rend()) : shape;
}

void Dataset::check_size(const Shape& lengths) const {
    const auto refuse = [&](const std::string& why) {
        return input_error(
            fmt::format("{} has the shape {}, {}", name(), format_shape(lengths), why));
    };
    if (lengths[0] < 0 || lengths[0] > most_rows) {
        throw refuse(fmt::format("past the limit of {}", counted(most_rows, "row")));
    }
    // Count an empty axis as 1, or it would hide a huge length on another axis.
    Shape further(lengths.begin() + 1, lengths.end());
    std::ranges::replace(further, 0, 1);
    if (claimed_count(further) > most_columns) {
        throw refuse(fmt::format("past the limit of {}{}", counted(most_columns, "column"),
                                 file.from_netcdf ? ". Read a smaller part with --slice" : ""));
    }
    const double bytes = claimed_count(shape) * static_cast<double>(H5Tget_size(type));
    if (bytes > 0x1p60) throw refuse("which no file can hold");
    if (bytes < 0x1p24 || H5Pget_layout(Id(H5Dget_create_plist(id))) == H5D_VIRTUAL) return;
    const auto stored = static_cast<double>(H5Dget_storage_size(id));
    if (stored == 0) throw refuse("but no values were ever written to it");
    // No compression comes near this, so nearly all chunks are absent.
    if (bytes > 0x1p32 && bytes > 1e5 * stored) {
        throw refuse("but almost none of its values were written");
    }
}

std::string file_of(hid_t object) {
    std::string name(std::max<Index>(H5Fget_name(object, nullptr, 0), 0), '\0');
    H5Fget_name(object, name.data(), name.size() + 1);
    return name;
}

}  // namespace shoal::h5
