#include <fmt/format.h>

#include "io/hdf5/forms/forms.hpp"
#include "shoal/core/text.hpp"

// pandas' fixed format: `axis0` has the columns' names and `axis1` the index. The columns of each
// type form a block, with `blockN_items` for its names and `blockN_values` for its rows.

namespace shoal::h5 {
namespace {

/// An empty array is stored as one value, with its true shape in an attribute.
bool stands_for_empty(const InputFile& file, const std::string& path) {
    return file.has_attribute(path, "shape");
}

Index add_pandas_block(Hdf5Shard& shard, const std::string& path, Index columns) {
    const Dataset dataset(shard.file(), path);
    if (auto part = array_part(dataset, false)) return shard.add_part(std::move(*part));
    return shard.add_unreadable_part(path, columns);
}

void add_pandas_blocks(Hdf5Shard& shard, const std::string& group) {
    const InputFile& file = shard.file();
    PandasColumns columns;
    const Index blocks = parse_integer(file.text(group, "nblocks")).value_or(0);
    for (Index block = 0; block < blocks; ++block) {
        const std::string stem = child_path(group, fmt::format("block{}", block));
        const std::vector<std::string> items = read_names(file, stem + "_items");
        columns.add_block(items, add_pandas_block(shard, stem + "_values", std::ssize(items)));
    }
    columns.add_fields(shard, read_names(file, child_path(group, "axis0")));
}

/// The row count of a frame whose index is unreadable, from any block that is not pickled.
Index rows_of_blocks(const InputFile& file, const std::string& group) {
    for (const std::string& name : file.members(group)) {
        if (!name.ends_with("values") && !name.ends_with("_label0")) continue;
        if (const auto rows = member_rows(file, child_path(group, name), false))
            return rows->length;
    }
    throw input_error(file.name_of(group) + " holds only pickled Python objects. Save it as CSV");
}

}  // namespace

void PandasColumns::add_block(const std::vector<std::string>& names, Index part) {
    for (Index j = 0; j < std::ssize(names); ++j) places_.emplace(names[j], std::pair(part, j));
}

void PandasColumns::add_fields(Hdf5Shard& shard, const std::vector<std::string>& order) {
    for (const std::string& name : order) {
        const auto place = places_.lower_bound(name);
        if (place == places_.end() || place->first != name) {
            throw input_error(
                fmt::format("{} is damaged: it lacks the column {}", shard.layout().name, name));
        }
        Field& field = shard.add_field(name, place->second.first, place->second.second);
        places_.erase(place);
        if (shard.part_of(std::ssize(shard.layout().fields) - 1).store) continue;
        field.doubt = fmt::format(
            "{}: the column {} holds pickled Python objects or complex numbers, which shoal cannot "
            "read. Leave it out with --drop, or save text with format=\"table\" or as CSV",
            shard.layout().name, name);
    }
}

void lay_out_pandas(Hdf5Shard& shard, const std::string& group) {
    const InputFile& file = shard.file();
    const std::string kind = file.text(group, "pandas_type");
    if (kind != "frame" && kind != "series") return lay_out_pandas_table(shard, group);
    if (file.text(group, "axis0_variety") == "multi") {
        throw input_error(shard.layout().name +
                          " has several levels of column names. Save it with one level");
    }
    const std::string index = child_path(group, kind == "frame" ? "axis1" : "index");
    if (stands_for_empty(file, index)) return;
    const auto index_rows = member_rows(file, index, false);
    shard.layout().rows = index_rows ? index_rows->length : rows_of_blocks(file, group);
    if (kind == "frame") {
        add_pandas_blocks(shard, group);
    } else {
        PandasColumns series;
        series.add_block({"values"}, add_pandas_block(shard, child_path(group, "values"), 1));
        series.add_fields(shard, {"values"});
    }
    if (index_rows) return shard.set_index(member_part(file, index, false));
    warn_left_out(shard.layout(), {"the index"}, "it is pickled, or has several levels");
}

}  // namespace shoal::h5
