#include <fmt/format.h>

#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/forms/netcdf.hpp"
#include "io/hdf5/forms/netcdf_grid.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

/// MATLAB stores text, objects and the shapes of empty arrays as integers.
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

void add_mask(const InputFile& file, const std::string& path, Part& part) {
    const auto mask = array_part(Dataset(file, path), false);
    if (!mask || mask->coding.size != 1 || mask->store->rows() != part.store->rows() ||
        mask->columns() != part.columns()) {
        throw input_error(file.name_of(path) + " is damaged: it does not fit its values");
    }
    part.mask = std::make_shared<Part>(*mask);
    part.coding.masked = true;
}

/// The dataset's shape with the rows first, and without an axis of letters.
Shape value_shape(const Dataset& dataset, bool transposed) {
    if (!spells_texts(dataset)) return dataset.table_shape(transposed);
    return {dataset.shape.begin(), dataset.shape.end() - 1};
}

}  // namespace

void add_levels(const InputFile& file, std::vector<std::string> levels, Part& part) {
    if (part.coding.stored == Type::text || is_real(part.coding.stored)) {
        throw input_error(file.name_of(part.path) + " is damaged: its codes are not integers");
    }
    auto& coded = part.coding.levels.emplace();
    for (std::string& name : levels)
        coded.emplace_hint(coded.end(), std::ssize(coded), std::move(name));
    part.coding.missing_integers = {-1};
}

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
    const Shape shape = value_shape(dataset, transposed);
    if (!type.valid() || shape.empty() || only_looks_numeric(dataset)) return std::nullopt;
    const bool has_letters = shape.size() < dataset.shape.size();
    Part part{.path = dataset.path, .row_shape = Shape(shape.begin() + 1, shape.end())};
    if (const std::optional<Cut> cut = transposed ? std::nullopt : cut_of(dataset)) {
        part.store = open_cut_rows(dataset, type, *cut);
        for (std::size_t a = 0; a < part.row_shape.size(); ++a)
            part.row_shape[a] = places_in((*cut)[a]);
    } else {
        part.store = open_rows(dataset, type, transposed && !has_letters);
    }
    describe_values(type, part);
    if (has_letters) {
        part.coding.size = dataset.shape.back();
        part.coding.space_padded = true;
    }
    apply_attributes(dataset, part.coding);
    if (!transposed) pad_with_gaps(part, records_along(dataset));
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
        if (file.has_dataset(child_path(path, "categories/codes")))
            throw input_error(file.name_of(path) + " is damaged: its categories are codes");
        add_levels(file, read_names(file, child_path(path, "categories")), *part);
    } else if (*values != path) {
        add_mask(file, child_path(path, "mask"), *part);
    } else if (file.has_attribute(path, "categories") && file.has_dataset(old_categories)) {
        add_levels(file, read_names(file, old_categories), *part);
    }
    return part;
}

std::optional<RowAxis> member_rows(const InputFile& file, const std::string& path,
                                   bool transposed) {
    const auto values = values_path(file, path);
    if (!values) return std::nullopt;
    const Dataset dataset(file, *values);
    transposed = member_is_transposed(dataset, transposed) && !spells_texts(dataset);
    const Shape shape = value_shape(dataset, transposed);
    if (shape.empty() || !readable_type(dataset.type).valid() || only_looks_numeric(dataset) ||
        dataset.is_bare_dimension()) {
        return std::nullopt;
    }
    const std::vector<std::string> dimensions = dimensions_of(dataset);
    return RowAxis{transposed ? shape[0] : records_along(dataset), dimensions.empty() ? ""
                                                                   : transposed ? dimensions.back()
                                                                                : dimensions[0]};
}

bool is_one_column(const InputFile& file, const std::string& path) {
    const auto values = values_path(file, path);
    if (!values) return false;
    const Dataset dataset(file, *values);
    return spells_texts(dataset) ? dataset.shape.size() == 2 : dataset.is_vector();
}

bool is_coded_column(const InputFile& file, const std::string& path) {
    return values_path(file, path).value_or(path) != path;
}

std::vector<std::string> read_names(const InputFile& file, const std::string& path) {
    const auto part = member_part(file, path, false);
    if (!part || part->columns() != 1) {
        throw input_error(file.obstacle_at(path).value_or(
            file.name_of(path) + " is lost, or is no list of names or numbers"));
    }
    if (part->store->rows() > most_columns) {
        throw input_error(fmt::format("{} is past the limit of {}", file.name_of(path),
                                      counted(most_columns, "name")));
    }
    return texts_of(*part);
}

}  // namespace shoal::h5
