#include "io/hdf5/forms/forms.hpp"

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

/// astropy writes the mask of a column NAME as the Booleans NAME.mask.
void attach_masks(std::vector<std::pair<std::string, Part>>& parts) {
    std::map<std::string, Part*> by_name;
    for (auto& [name, part] : parts) by_name[name] = &part;
    std::set<std::string> masks;
    for (auto& [name, part] : parts) {
        const auto mask = by_name.find(name + ".mask");
        if (mask == by_name.end() || !mask->second->coding.boolean ||
            mask->second->coding.size != 1 || mask->second->row_shape != part.row_shape)
            continue;
        part.mask = std::make_shared<Part>(*mask->second);
        part.coding.masked = true;
        masks.insert(mask->first);
    }
    std::erase_if(parts, [&](const auto& member) { return masks.contains(member.first); });
}

/// astropy describes each column in a line of YAML: - {name: x, unit: km, datatype: float64}
void attach_units(const Dataset& dataset, std::vector<std::pair<std::string, Part>>& parts) {
    const std::string notes = dataset.path + ".__table_column_meta__";
    if (!dataset.file.has_dataset(notes)) return;
    std::map<std::string, std::string> units;
    std::string name;
    for (const std::string& line : read_names(dataset.file, notes)) {
        if (line.starts_with("meta:")) break;
        const auto value_of = [&](std::string_view key) {
            const std::size_t at = line.find(key);
            if (at == std::string::npos) return std::string();
            std::string value =
                line.substr(at + key.size(), line.find_first_of(",}", at) - at - key.size());
            std::erase(value, '\'');
            return value;
        };
        if (line.starts_with("- ")) name = value_of("name: ");
        if (const std::string unit = value_of(" unit: "); !unit.empty()) units[name] = unit;
    }
    for (auto& [member, part] : parts) part.coding.units = units[member];
}

}  // namespace

std::vector<std::pair<std::string, Part>> compound_parts(const Dataset& dataset,
                                                         std::vector<std::string>& unusable) {
    if (!dataset.is_vector()) {
        throw input_error(dataset.name() + " has a compound type, and so must have one axis");
    }
    const Checker check = reading(dataset.name());
    std::vector<CompoundMember> members;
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

    // Fixed-size members share one row store. Each variable-size member has its own, so that it is
    // read only when it is used.
    const auto open = [&](hid_t type) { return open_rows(dataset, type, dataset.lies_flat()); };
    std::vector<CompoundMember*> fixed;
    for (CompoundMember& member : members) {
        if (has_fixed_size(member.type)) fixed.push_back(&member);
    }
    std::shared_ptr<const RowStore> shared;
    if (!fixed.empty()) shared = as_stored ? open(dataset.type) : open(packed_type(fixed, check));
    std::vector<std::pair<std::string, Part>> parts;
    for (CompoundMember& member : members) {
        Part part{.path = dataset.path, .store = shared};
        if (!has_fixed_size(member.type)) part.store = open(packed_type({&member}, check));
        part.offset = member.offset;
        describe_values(member.type, part);
        parts.emplace_back(member.name, std::move(part));
    }
    return parts;
}

void lay_out_compound(Hdf5Shard& shard, const Dataset& dataset) {
    std::vector<std::string> unusable;
    std::vector<std::pair<std::string, Part>> parts = compound_parts(dataset, unusable);
    attach_masks(parts);
    attach_units(dataset, parts);
    warn_left_out(shard.layout(), unusable, "neither numbers nor text");
    shard.layout().rows = element_count(dataset.shape);
    for (auto& [name, part] : parts) shard.add_member(name, std::move(part));
}

}  // namespace shoal::h5
