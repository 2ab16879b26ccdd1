#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/hdf5/forms.hpp"

namespace shoal::h5 {
namespace {

struct CompoundMember {
    std::string name;
    Id type;  // readable
    Index offset = 0;
};

/// Packs members into a compound type, and sets their offsets.
Id packed_type(const std::vector<CompoundMember*>& members, const Checker& check) {
    std::size_t size = 0;
    for (CompoundMember* member : members) {
        member->offset = static_cast<Index>(size);
        size += H5Tget_size(member->type);
    }
    Id type = check.own(H5Tcreate(H5T_COMPOUND, size));
    for (const CompoundMember* member : members) {
        check(H5Tinsert(type, member->name.c_str(), member->offset, member->type));
    }
    return type;
}

/// The length that most members have or, among equals, the longest.
Index usual_length(const std::vector<std::optional<Index>>& lengths) {
    std::map<Index, Index> counts;
    for (const auto& length : lengths) {
        if (length) ++counts[*length];
    }
    std::pair<Index, Index> best;
    for (const auto& [length, count] : counts) best = std::max(best, {count, length});
    return best.second;
}

/// "position" for "position[2]", else nothing.
std::string bundle_in_name(const std::string& name) {
    const std::size_t open = name.rfind('[');
    if (open == std::string::npos || !name.ends_with(']')) return "";
    return parse_integer(name.substr(open + 1, name.size() - open - 2)) ? name.substr(0, open) : "";
}

}  // namespace

void note_left_out(Shard& shard, const std::vector<std::string>& names, std::string_view why) {
    if (names.empty()) return;
    shard.layout().notes.push_back(fmt::format("left out {}: {}", listed(names), why));
}

void lay_out_matrix(Shard& shard, Part part, const std::vector<std::string>& names) {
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
    for (Index j = 0; j < columns; ++j) {
        shard.add_field(layout.named ? names[j] : fmt::format("x{}", j), number, j);
    }
}

void lay_out_compound(Shard& shard, const Dataset& dataset) {
    if (!dataset.is_vector()) {
        throw input_error(dataset.name() + " has a compound type, and so must have one axis");
    }
    const Checker check = reading(dataset.name());
    std::vector<CompoundMember> members;
    std::vector<std::string> unusable;
    bool as_stored = has_fixed_size(dataset.type);
    for (int i = 0; i < H5Tget_nmembers(dataset.type); ++i) {
        const Id stored = check.own(H5Tget_member_type(dataset.type, i));
        const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(dataset.type, i),
                                                            H5free_memory);
        const std::size_t offset = H5Tget_member_offset(dataset.type, i);
        if (!name || offset + H5Tget_size(stored) > H5Tget_size(dataset.type)) {
            throw input_error(dataset.name() + " is damaged: a member lies outside its rows");
        }
        Id type = readable_type(stored);
        if (!type.valid()) {
            unusable.emplace_back(name.get());
            continue;
        }
        as_stored = as_stored && H5Tequal(type, stored) > 0;
        members.push_back({name.get(), std::move(type), static_cast<Index>(offset)});
    }
    note_left_out(shard, unusable, "neither numbers nor text");
    shard.layout().rows = element_count(dataset.shape);

    // Members of a fixed size share their rows. Each of the others is fetched only when it is used.
    const auto open = [&](hid_t type) { return open_rows(dataset, type, dataset.lies_flat()); };
    std::vector<CompoundMember*> fixed;
    for (CompoundMember& member : members) {
        if (has_fixed_size(member.type)) fixed.push_back(&member);
    }
    std::shared_ptr<const RowStore> shared;
    if (!fixed.empty()) shared = as_stored ? open(dataset.type) : open(packed_type(fixed, check));
    for (CompoundMember& member : members) {
        Part part{.path = dataset.path, .store = shared};
        if (!has_fixed_size(member.type)) part.store = open(packed_type({&member}, check));
        part.offset = member.offset;
        describe_values(member.type, part);
        shard.add_member(member.name, std::move(part));
    }
}

void lay_out_group(Shard& shard, const std::string& group, bool transposed) {
    const InputFile& file = shard.file();
    const std::vector<std::string> names = file.members(group);
    std::vector<std::optional<Index>> lengths;
    lengths.reserve(names.size());
    for (const std::string& name : names) {
        lengths.push_back(member_rows(file, child_path(group, name), transposed));
    }
    const Index rows = shard.layout().rows = usual_length(lengths);
    const bool results = file.from_shoal && group == "/rows";
    std::vector<std::string> unusable;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (lengths[i] != rows) {
            unusable.push_back(names[i]);
            continue;
        }
        shard.add_member(results ? unescaped_name(names[i]) : names[i],
                         member_part(file, child_path(group, names[i]), transposed).value(),
                         results && names[i] == "id" ? Field::Role::label : Field::Role::value);
    }
    if (unusable.size() == names.size()) {
        throw input_error(fmt::format("{} is a group without columns. The file has {}",
                                      shard.layout().name, listed(dataset_paths(file.id))));
    }
    note_left_out(shard, unusable, fmt::format("not numbers or text in {}", counted(rows, "row")));
}

void lay_out_import(Shard& shard) {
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
