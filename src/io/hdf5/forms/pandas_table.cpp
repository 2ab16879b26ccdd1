#include <fmt/format.h>

#include "core/unicode.hpp"
#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/forms/pickle.hpp"

// pandas' table format: the compound dataset `table` has the index, a block for each type, and a
// member for each of the `data_columns`. Its attributes MEMBER_kind and MEMBER_dtype give a
// member's columns and their type. The group's `non_index_axes` has the columns' order.

namespace shoal::h5 {
namespace {

Error unreadable_names(const Hdf5Shard& shard) {
    return input_error(
        shard.layout().name +
        " has column names that are neither texts nor numbers, or has several levels "
        "of them. Save it with plain names");
}

std::vector<std::string> names_in_list(const Hdf5Shard& shard, const PickledValue* list) {
    if (list == nullptr) throw unreadable_names(shard);
    std::vector<std::string> names;
    for (const auto& item : list->items) {
        if (!item->text) throw unreadable_names(shard);
        names.push_back(*item->text);
    }
    return names;
}

/// The attribute is [(1, names)].
std::vector<std::string> column_order(const Hdf5Shard& shard, const std::string& group) {
    const auto axes = unpickle(shard.file().text(group, "non_index_axes"));
    const bool has_one = axes && axes->items.size() == 1 && axes->items[0]->items.size() == 2;
    return names_in_list(shard, has_one ? axes->items[0]->items[1].get() : nullptr);
}

/// The levels of a categorical member are a table of their own.
std::vector<std::string> levels_of(const InputFile& file, const std::string& group,
                                   const std::string& member) {
    const std::string path = child_path(group, fmt::format("meta/{}/meta/table", member));
    if (!file.has_dataset(path)) return {};  // all its values are missing
    std::vector<std::string> unusable;
    for (auto& [name, part] : compound_parts(Dataset(file, path), unusable)) {
        if (name != "values") continue;
        apply_numpy_type(file.text(path, "values_dtype"), part.coding);
        return texts_of(part);
    }
    throw input_error(file.name_of(path) + " is damaged: it has no values");
}

}  // namespace

void lay_out_pandas_table(Hdf5Shard& shard, const std::string& group) {
    const InputFile& file = shard.file();
    const Dataset table(file, child_path(group, "table"));
    shard.layout().rows = element_count(table.shape);
    std::vector<std::string> unusable;
    PandasColumns columns;
    std::optional<Part> index;
    for (auto& [member, part] : compound_parts(table, unusable)) {
        const auto attribute = [&, stem = member](const char* name) {
            return file.text(table.path, stem + name);
        };
        if (!file.has_attribute(table.path, member + "_dtype")) {
            apply_numpy_type(attribute("_kind"), part.coding);
            index = std::move(part);
            continue;
        }
        apply_numpy_type(attribute("_dtype"), part.coding);
        part.coding.missing_text = file.text(group, "nan_rep");
        if (attribute("_meta") == "category")
            add_levels(file, levels_of(file, group, member), part);
        columns.add_block(names_in_list(shard, unpickle(attribute("_kind")).get()),
                          shard.add_part(std::move(part)));
    }
    for (const std::string& member : unusable) {
        const std::vector<std::string> names =
            names_in_list(shard, unpickle(file.text(table.path, member + "_kind")).get());
        columns.add_block(names, shard.add_unreadable_part(table.path, std::ssize(names)));
    }
    columns.add_fields(shard, column_order(shard, group));
    shard.set_index(std::move(index));

    const std::string encoding = case_folded(file.text(group, "encoding"));
    if (encoding.starts_with("utf") || encoding == "ascii" || encoding.size() <= 2)
        return;  // N. is None
    for (Field& field : shard.layout().fields) {
        if (field.numeric || !field.doubt.empty()) continue;
        field.doubt = fmt::format(
            "{}: the column {} is text in {}. Save the frame without encoding=, or give --drop {}",
            shard.layout().name, field.name, encoding, field.name);
    }
}

}  // namespace shoal::h5
