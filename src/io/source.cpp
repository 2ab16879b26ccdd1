#include "io/source.hpp"

namespace shoal {
namespace {

/// Moves one member of all fields as one array.
template <class Stored, class Member>
void serialize_member(Archive& archive, std::string_view name, std::vector<Field>& fields,
                      Member Field::*member) {
    std::vector<Stored> values;
    values.reserve(fields.size());
    for (const Field& field : fields) values.push_back(static_cast<Stored>(field.*member));
    archive(name, values);
    if (!archive.loading()) return;
    fields.resize(values.size());
    for (std::size_t j = 0; j < values.size(); ++j)
        fields[j].*member = static_cast<Member>(values[j]);
}

}  // namespace

void SourceLayout::serialize(Archive& archive) {
    archive("name", name);
    archive("rows", rows);
    archive("named", named);
    archive("row_shape", row_shape);
    archive("others", others);
    archive("notes", notes);
    archive("warning", warning);
    archive("sparse_entries", sparse_entries);
    archive("has_terms", has_terms);
    serialize_member<std::string>(archive, "names", fields, &Field::name);
    serialize_member<std::string>(archive, "bundles", fields, &Field::bundle);
    serialize_member<std::uint8_t>(archive, "roles", fields, &Field::role);
    serialize_member<std::uint8_t>(archive, "types", fields, &Field::type);
    serialize_member<std::uint8_t>(archive, "numeric", fields, &Field::numeric);
    serialize_member<std::uint8_t>(archive, "boolean", fields, &Field::boolean);
    serialize_member<std::uint8_t>(archive, "narrow", fields, &Field::narrow);
    serialize_member<Index>(archive, "text_widths", fields, &Field::text_width);
    serialize_member<std::string>(archive, "doubts", fields, &Field::doubt);
}

}  // namespace shoal
