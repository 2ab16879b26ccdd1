#include <fmt/format.h>

#include <algorithm>

#include "io/hdf5/forms/forms.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

/// The axis that most members have or, among equals, the longest.
RowAxis usual_axis(const std::vector<std::optional<RowAxis>>& axes) {
    std::map<RowAxis, Index> counts;
    for (const auto& axis : axes) {
        if (axis) ++counts[*axis];
    }
    std::pair<Index, RowAxis> best;
    for (const auto& [axis, count] : counts) {
        if (count >= best.first) best = {count, axis};
    }
    return best.second;
}

/// "position" for "position[2]", else nothing.
std::string bundle_in_name(const std::string& name) {
    const std::size_t open = name.rfind('[');
    if (open == std::string::npos || !name.ends_with(']')) return "";
    return parse_integer(name.substr(open + 1, name.size() - open - 2)) ? name.substr(0, open) : "";
}

}  // namespace

bool add_unopened_member(Hdf5Shard& shard, const std::string& group, const std::string& name) {
    const std::string path = child_path(group, name);
    const auto obstacle = shard.file().obstacle_at(path);
    if (!obstacle) return false;
    shard.add_field(name, shard.add_unreadable_part(path, 1)).doubt =
        fmt::format("{}. To do without it, give --drop {}", *obstacle, name);
    return true;
}

void lay_out_matrix(Hdf5Shard& shard, Part part, const std::vector<std::string>& names) {
    SourceLayout& layout = shard.layout();
    const Index columns = part.columns();
    layout.rows = part.store->rows();
    layout.row_shape = part.row_shape;
    layout.named = !names.empty();
    if (layout.named && std::ssize(names) != columns) {
        throw input_error(fmt::format("{} has {}, but the file has {} for them", layout.name,
                                      counted(columns, "column"),
                                      counted(std::ssize(names), "name")));
    }
    const Index number = shard.add_part(std::move(part));
    layout.fields.reserve(columns + 16);  // and a few datasets beside it
    for (Index j = 0; j < columns; ++j) {
        shard.add_field(layout.named ? names[j] : fmt::format("x{}", j), number, j);
    }
}

void lay_out_group(Hdf5Shard& shard, const std::string& group, bool transposed) {
    const InputFile& file = shard.file();
    const std::vector<std::string> names = file.members(group);
    std::vector<std::optional<RowAxis>> axes;
    axes.reserve(names.size());
    for (const std::string& name : names) {
        axes.push_back(member_rows(file, child_path(group, name), transposed));
    }
    const RowAxis rows = usual_axis(axes);
    shard.layout().rows = rows.length;
    shard.row_dimension = rows.dimension;
    const bool results = file.from_shoal && group == "/rows";
    std::vector<std::string> unusable;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (axes[i] != rows) {
            const std::string path = child_path(group, names[i]);
            const bool holds_nothing =
                file.has_dataset(path) && Dataset(file, path).is_bare_dimension();
            if (!holds_nothing && !add_unopened_member(shard, group, names[i]))
                unusable.push_back(names[i]);
            continue;
        }
        shard.add_member(results ? unescaped_name(names[i]) : names[i],
                         member_part(file, child_path(group, names[i]), transposed).value(),
                         results && names[i] == "id" ? Field::Role::label : Field::Role::value);
    }
    if (std::ranges::count(axes, rows) == 0) {
        for (const Field& field : shard.layout().fields)
            file.require_no_obstacle(child_path(group, field.name));
        throw input_error(fmt::format("{} is a group without columns. The file has {}",
                                      shard.layout().name, listed(dataset_paths(file.id))));
    }
    warn_left_out(shard.layout(), unusable,
                  rows.dimension.empty()
                      ? "not numbers or text in " + counted(rows.length, "row")
                      : "not numbers or text along " + last_name(rows.dimension));
}

void lay_out_import(Hdf5Shard& shard) {
    const InputFile& file = shard.file();
    const std::vector<std::string> names = read_names(file, "/layout/names");
    const auto damaged = [&](const std::string& path) {
        return input_error(file.name_of(path) + " is damaged. Import the table again");
    };
    const auto list = [&](const std::string& path) {
        std::vector<std::string> entries = read_names(file, path);
        if (entries.size() != names.size()) throw damaged(path);
        return entries;
    };
    const auto datasets = list("/layout/datasets");
    const auto positions = list("/layout/positions");
    const auto numeric = list("/layout/numeric");
    const auto label = list("/layout/label");
    const auto boolean = list("/layout/boolean");
    const auto narrow = list("/layout/narrow");
    // An import from the first release has no date flags, so its text columns are scanned for
    // dates.
    shard.is_import_with_kinds = file.has_dataset("/layout/date");
    const auto date =
        shard.is_import_with_kinds ? list("/layout/date") : std::vector<std::string>(names.size());
    if (Dataset(file, "/layout/named").shape.size() > 1) throw damaged("/layout/named");
    const Array named = read_array(file.id, "/layout/named", reading(file.path));
    shard.layout().named = named.size() == 1 && named.text_at(0) == "1";

    std::map<std::string, Index> parts;
    for (std::size_t j = 0; j < names.size(); ++j) {
        if (!parts.contains(datasets[j])) {
            auto part = array_part(Dataset(file, datasets[j]), false);
            if (!part) throw damaged(datasets[j]);
            if (j == 0) shard.layout().rows = part->store->rows();
            parts[datasets[j]] = shard.add_part(std::move(*part));
        }
        const Index column = positions[j] == "-1" ? 0 : parse_integer(positions[j]).value_or(-1);
        Field& field = shard.add_field(names[j], parts[datasets[j]], column);
        field.bundle = bundle_in_name(names[j]);
        if (field.type == Type::text) field.numeric = numeric[j] == "1";
        if (label[j] == "1") field.role = Field::Role::label;
        field.boolean = boolean[j] == "1";
        field.narrow = narrow[j] == "1";
        if (date[j] == "1" && field.type == Type::text) field.make_date();
    }
}

std::string escaped_name(const std::string& name) {
    return join(split(join(split(name, '%'), "%25"), '/'), "%2F");
}

std::string unescaped_name(std::string name) {
    for (auto at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
        if (name.compare(at, 3, "%2F") == 0) {
            name.replace(at, 3, "/");
        } else if (name.compare(at, 3, "%25") == 0) {
            name.erase(at + 1, 2);
        }
    }
    return name;
}

}  // namespace shoal::h5
