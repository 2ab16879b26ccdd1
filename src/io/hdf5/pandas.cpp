#include <fmt/format.h>

#include "core/text.hpp"
#include "io/hdf5/forms.hpp"

// pandas' fixed format: `axis0` has the columns' names and `axis1` the index. The columns of each
// type form a block, with `blockN_items` for its names and `blockN_values` for its rows.

namespace shoal::h5 {
namespace {

/// An empty array is stored as one value, with its true shape in an attribute.
bool stands_for_empty(const InputFile& file, const std::string& path) {
    return file.has_attribute(path, "shape");
}

Index add_pandas_block(Shard& shard, const std::string& path, Index columns) {
    const Dataset dataset(shard.file(), path);
    if (auto part = array_part(dataset, false)) return shard.add_part(std::move(*part));
    Part unreadable{.path = path, .row_shape = {columns}};
    unreadable.coding.stored = Type::text;
    return shard.add_part(std::move(unreadable));
}

void add_pandas_column(Shard& shard, const std::string& name, Index part, Index column) {
    Field& field = shard.add_field(name, part, column);
    if (shard.part_of(std::ssize(shard.layout().fields) - 1).store) return;
    field.doubt = fmt::format(
        "{}: the column {} holds pickled Python objects or complex numbers, which shoal cannot "
        "read. Leave it out with --drop, or save the frame as CSV",
        shard.layout().name, name);
}

void add_pandas_blocks(Shard& shard, const std::string& group) {
    const InputFile& file = shard.file();
    std::multimap<std::string, std::pair<Index, Index>> places;
    const Index blocks = parse_integer(file.text(group, "nblocks")).value_or(0);
    for (Index block = 0; block < blocks; ++block) {
        const std::string stem = child_path(group, fmt::format("block{}", block));
        const std::vector<std::string> items = read_names(file, stem + "_items");
        const Index part = add_pandas_block(shard, stem + "_values", std::ssize(items));
        for (Index j = 0; j < std::ssize(items); ++j) places.emplace(items[j], std::pair(part, j));
    }
    for (const std::string& name : read_names(file, child_path(group, "axis0"))) {
        const auto place = places.lower_bound(name);
        if (place == places.end() || place->first != name) {
            throw input_error(
                fmt::format("{} is damaged: it lacks the column {}", shard.layout().name, name));
        }
        add_pandas_column(shard, name, place->second.first, place->second.second);
        places.erase(place);
    }
}

/// For a frame whose index does not say: the rows of any block that is not pickled.
Index rows_of_blocks(const InputFile& file, const std::string& group) {
    for (const std::string& name : file.members(group)) {
        if (!name.ends_with("values") && !name.ends_with("_label0")) continue;
        if (const auto rows = member_rows(file, child_path(group, name), false)) return *rows;
    }
    throw input_error(file.name_of(group) + " holds only pickled Python objects. Save it as CSV");
}

}  // namespace

std::optional<std::string> lay_out_pandas(Shard& shard, const std::string& group) {
    const InputFile& file = shard.file();
    const std::string kind = file.text(group, "pandas_type");
    if (kind != "frame" && kind != "series") {
        throw input_error(
            fmt::format("{} is in pandas' table format, whose column names are pickled. Save it "
                        "with format=\"fixed\" or as CSV, or give --dataset {} for its raw blocks",
                        shard.layout().name, child_path(group, "table")));
    }
    if (file.text(group, "axis0_variety") == "multi") {
        throw input_error(shard.layout().name +
                          " has several levels of column names. Save it with one level");
    }
    const std::string index = child_path(group, kind == "frame" ? "axis1" : "index");
    if (stands_for_empty(file, index)) return std::nullopt;
    const auto index_rows = member_rows(file, index, false);
    shard.layout().rows = index_rows ? *index_rows : rows_of_blocks(file, group);
    if (kind == "frame") {
        add_pandas_blocks(shard, group);
    } else {
        add_pandas_column(shard, "values", add_pandas_block(shard, child_path(group, "values"), 1),
                          0);
    }
    if (index_rows) return index;
    note_left_out(shard, {"the index"}, "it is pickled, or has several levels");
    return std::nullopt;
}

}  // namespace shoal::h5
