#include "io/source/source.hpp"

#include "shoal/core/text.hpp"
#include "shoal/table/grid.hpp"

namespace shoal {
namespace {

/// Moves one member of all fields as one array. A wide table has many fields, so the array is left
/// out if none of them has set the member.
template <class Stored, class Member>
void serialize_member(Archive& archive, std::string_view name, std::vector<Field>& fields,
                      Member Field::*member) {
    const Field unset;
    const auto is_set = [&](const Field& field) { return !(field.*member == unset.*member); };
    if (archive.loading() ? !archive.has(name) : std::ranges::none_of(fields, is_set)) return;
    std::vector<Stored> values;
    values.reserve(fields.size());
    for (const Field& field : fields) values.push_back(static_cast<Stored>(field.*member));
    archive(name, values);
    if (!archive.loading()) return;
    for (std::size_t j = 0; j < values.size(); ++j)
        fields[j].*member = static_cast<Member>(values[j]);
}

}  // namespace

void Field::allow_gaps() {
    if (type == Type::text || is_real(type)) return;
    whole_type = type;
    const Type real = bytes_of(type) <= 2 ? Type::f32 : Type::f64;
    type = bytes_of(type) == 8 ? Type::text : real;
}

void Field::make_date() {
    type = Type::text;
    numeric = date = true;
    narrow = false;
    text_width = 0;
    whole_type = Type::text;
    units = {};
}

std::optional<double> number_in(std::string_view text) {
    if (const auto number = parse_real(text)) return number;
    if (const auto truth = parse_boolean(text)) return *truth ? 1 : 0;
    const auto date = parse_iso_date(text);
    return date ? std::optional(date->days()) : std::nullopt;
}

std::string name_of_shards(const std::string& first, Index count) {
    return count == 1 ? first : first + " and " + counted(count - 1, "more file");
}

std::set<std::string> SourceOptions::verbatim_names() const {
    std::set<std::string> names(verbatim.begin(), verbatim.end());
    for (const std::string& entry : verbatim)
        std::ranges::move(split(entry, ','), std::inserter(names, names.end()));
    return names;
}

ReadRequest ReadRequest::part(Range some) const {
    ReadRequest smaller = *this;
    smaller.rows = {rows.begin + some.begin, rows.begin + some.end};
    smaller.matrix = static_cast<std::byte*>(matrix) +
                     some.begin * std::ssize(matrix_fields) * bytes_of(precision);
    return smaller;
}

Index Source::cache_bytes_for(std::span<const Index> fields) const {
    // A field is described by its file, by the source, and by a few schemas.
    constexpr Index description_bytes = 520;
    Index bytes = cache_bytes() + description_bytes * std::ssize(layout_.fields);
    for (const Index field : fields) bytes += layout_.fields[field].cache_bytes;
    return bytes;
}

void SourceLayout::serialize(Archive& archive) {
    archive("name", name);
    archive("rows", rows);
    archive("named", named);
    archive("row_shape", row_shape);
    archive("others", others);
    archive("notes", notes);
    archive("warnings", warnings);
    archive("sparse_entries", sparse_entries);
    archive("has_terms", has_terms);
    serialize_grid(archive, "grid", grid);
    archive("dimensions", dimensions);
    Index count = std::ssize(fields);
    archive("fields", count);
    fields.resize(count);
    serialize_member<std::string>(archive, "names", fields, &Field::name);
    serialize_member<std::string>(archive, "bundles", fields, &Field::bundle);
    serialize_member<std::uint8_t>(archive, "roles", fields, &Field::role);
    serialize_member<std::uint8_t>(archive, "types", fields, &Field::type);
    serialize_member<std::uint8_t>(archive, "numeric", fields, &Field::numeric);
    serialize_member<std::uint8_t>(archive, "boolean", fields, &Field::boolean);
    serialize_member<std::uint8_t>(archive, "void", fields, &Field::is_void);
    serialize_member<std::uint8_t>(archive, "date", fields, &Field::date);
    serialize_member<std::string>(archive, "units", fields, &Field::units);
    serialize_member<std::uint8_t>(archive, "whole_types", fields, &Field::whole_type);
    serialize_member<std::uint8_t>(archive, "narrow", fields, &Field::narrow);
    serialize_member<Index>(archive, "text_widths", fields, &Field::text_width);
    serialize_member<std::string>(archive, "doubts", fields, &Field::doubt);
}

}  // namespace shoal
