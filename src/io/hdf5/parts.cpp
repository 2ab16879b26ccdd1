#include <fmt/format.h>

#include "core/text.hpp"
#include "io/hdf5/forms.hpp"

namespace shoal::h5 {
namespace {

/// MATLAB keeps text, objects and the shapes of empty arrays as integers.
bool only_looks_numeric(const Dataset& dataset) {
    const InputFile& file = dataset.file;
    return file.from_matlab && (file.text(dataset.path, "MATLAB_class") == "char" ||
                                file.has_attribute(dataset.path, "MATLAB_object_decode") ||
                                file.has_attribute(dataset.path, "MATLAB_empty"));
}

bool member_is_transposed(const Dataset& dataset, bool transposed) {
    return transposed && (!dataset.is_vector() || dataset.lies_flat());
}

/// The dataset that has a member's values or codes.
std::optional<std::string> values_path(const InputFile& file, const std::string& path) {
    if (file.has_dataset(path)) return path;
    const std::string encoding = file.text(path, "encoding-type");
    if (encoding == "categorical") return child_path(path, "codes");
    if (encoding.starts_with("nullable-")) return child_path(path, "values");
    return std::nullopt;
}

void add_categories(const InputFile& file, const std::string& categories, Part& part) {
    if (part.coding.stored == Type::text || is_real(part.coding.stored)) {
        throw input_error(file.name_of(part.path) + " is damaged: its codes are not integers");
    }
    auto& levels = part.coding.levels.emplace();
    for (std::string& name : read_names(file, categories)) {
        levels.emplace_hint(levels.end(), std::ssize(levels), std::move(name));
    }
    part.coding.missing_integers = {-1};
}

void add_mask(const InputFile& file, const std::string& path, Part& part) {
    const auto mask = array_part(Dataset(file, path), false);
    if (!mask || mask->store->row_bytes() != 1 || mask->store->rows() != part.store->rows() ||
        part.columns() != 1) {
        throw input_error(file.name_of(path) + " is damaged: it does not fit its values");
    }
    part.mask = mask->store;
    part.coding.masked = true;
}

}  // namespace

void describe_values(hid_t type, Part& part) {
    if (H5Tget_class(type) != H5T_ARRAY) {
        part.coding = coding_of(type);
        return;
    }
    std::vector<hsize_t> lengths(H5Tget_array_ndims(type));
    H5Tget_array_dims2(type, lengths.data());
    part.row_shape.insert(part.row_shape.end(), lengths.begin(), lengths.end());
    describe_values(Id(H5Tget_super(type)), part);
}

std::optional<Part> array_part(const Dataset& dataset, bool transposed) {
    const Id type = readable_type(dataset.type);
    if (!type.valid() || dataset.shape.empty() || only_looks_numeric(dataset)) return std::nullopt;
    const Shape shape = dataset.table_shape(transposed);
    Part part{.path = dataset.path, .row_shape = Shape(shape.begin() + 1, shape.end())};
    part.store = open_rows(dataset, type, transposed);
    describe_values(type, part);
    apply_attributes(dataset, part.coding);
    return part;
}

std::optional<Part> member_part(const InputFile& file, const std::string& path, bool transposed) {
    const auto values = values_path(file, path);
    if (!values) return std::nullopt;
    const Dataset dataset(file, *values);
    auto part = array_part(dataset, member_is_transposed(dataset, transposed));
    if (!part) return std::nullopt;
    part->path = path;
    // Before version 0.8, AnnData kept the categories of all columns in one group.
    const std::string old_categories =
        child_path(parent_path(path), "__categories/" + last_name(path));
    if (*values == child_path(path, "codes")) {
        add_categories(file, child_path(path, "categories"), *part);
    } else if (*values != path) {
        add_mask(file, child_path(path, "mask"), *part);
    } else if (file.has_attribute(path, "categories") && file.has_dataset(old_categories)) {
        add_categories(file, old_categories, *part);
    }
    return part;
}

std::optional<Index> member_rows(const InputFile& file, const std::string& path, bool transposed) {
    const auto values = values_path(file, path);
    if (!values) return std::nullopt;
    const Dataset dataset(file, *values);
    if (dataset.shape.empty() || !readable_type(dataset.type).valid() ||
        only_looks_numeric(dataset) || dataset.is_bare_dimension()) {
        return std::nullopt;
    }
    return dataset.table_shape(member_is_transposed(dataset, transposed))[0];
}

std::vector<std::string> read_names(const InputFile& file, const std::string& path) {
    const auto values = values_path(file, path);
    const auto part = values ? array_part(Dataset(file, *values), false) : std::nullopt;
    if (!part || part->columns() != 1 || *values == child_path(path, "codes")) {
        throw input_error(file.name_of(path) + " is lost, or is no list of names or numbers");
    }
    const Index count = part->store->rows();
    if (count > most_columns) {
        throw input_error(fmt::format("{} is past the limit of {}", file.name_of(path),
                                      counted(most_columns, "name")));
    }
    std::vector<std::byte> bytes(count * part->coding.size);
    Leases leases;
    part->store->read({0, count}, bytes.data(), leases);
    std::vector<std::string> names(count);
    for (Index i = 0; i < count; ++i) {
        names[i] = part->coding.text_at(&bytes[i * part->coding.size]);
        if (part->coding.boolean) names[i] = names[i] == "0" ? "False" : "True";
    }
    return names;
}

}  // namespace shoal::h5
