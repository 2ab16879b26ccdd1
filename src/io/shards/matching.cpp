#include "io/shards/matching.hpp"

#include <fmt/format.h>

#include <cmath>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

// A field's types take the low 16 bits, and those that it would have without gaps the next 16.
constexpr int whole_shift = 16;
constexpr Index all_types = (Index{1} << whole_shift) - 1;
constexpr Index wide_bit = Index{1} << 32;
constexpr Index not_boolean_bit = Index{1} << 33;
constexpr Index number_bit = Index{1} << 34;
constexpr Index date_bit = Index{1} << 35;
constexpr Index text_bit = Index{1} << 36;
constexpr Index void_bit = Index{1} << 37;

constexpr Index type_bit(Type type) {
    return Index{1} << static_cast<int>(type);
}

/// The narrowest type that holds every type in the bit set.
Type common_type(Index types) {
    using enum Type;
    constexpr Index small = type_bit(i8) | type_bit(u8) | type_bit(i16);
    constexpr Index positive = type_bit(u8) | type_bit(u16) | type_bit(u32);
    constexpr Index integers = small | positive | type_bit(i32) | type_bit(i64);
    const auto within = [types](Index held) { return (types & ~held) == 0; };
    if (within(type_bit(i8))) return i8;
    if (within(type_bit(u8))) return u8;
    if (within(type_bit(u8) | type_bit(u16))) return u16;
    if (within(small)) return i16;
    if (within(positive)) return u32;
    if (within(small | type_bit(u16) | type_bit(i32))) return i32;
    if (within(positive | type_bit(u64))) return u64;
    if (within(integers)) return i64;
    if (within(small | type_bit(u16) | type_bit(f32))) return f32;
    return within(integers | type_bit(u64)) || (types & type_bit(text)) != 0 ? text : f64;
}

Error shard_mismatch(const SourceLayout& first, const SourceLayout& shard, const std::string& has,
                     const std::string& first_has) {
    return input_error(fmt::format("{} does not match the other shards: it has {} where {} has {}",
                                   shard.name, has, first.name, first_has));
}

std::string units_in_words(const std::string& units) {
    return units.empty() ? "no units" : fmt::format("the units '{}'", units);
}

/// One file may have a coordinate in single precision, and another in double.
std::optional<Index> first_difference(const Vector& a, const Vector& b) {
    double largest = 0;
    for (const double value : a) largest = std::fmax(largest, std::abs(value));
    for (Index i = 0; i < std::ssize(a); ++i) {
        if (std::abs(a[i] - b[i]) > 0x1p-23 * largest || std::isnan(a[i]) != std::isnan(b[i]))
            return i;
    }
    return std::nullopt;
}

}  // namespace

void require_same_columns(const SourceLayout& first, const SourceLayout& shard) {
    const auto mismatch = [&](const std::string& has, const std::string& first_has) {
        return shard_mismatch(first, shard, has, first_has);
    };
    const Index width = element_count(shard.row_shape);
    if (width != element_count(first.row_shape)) {
        throw mismatch(counted(width, "column"), format_count(element_count(first.row_shape)));
    }
    if (width > 1 && shard.row_shape != first.row_shape) {
        throw mismatch("rows of " + format_shape(shard.row_shape), format_shape(first.row_shape));
    }
    const auto same = [](const Field& a, const Field& b) {
        return a.name == b.name && a.role == b.role &&
               ((a.numeric == b.numeric && a.date == b.date) || a.is_void || b.is_void);
    };
    const auto [mine, theirs] = std::ranges::mismatch(shard.fields, first.fields, same);
    if (mine == shard.fields.end() && theirs == first.fields.end()) {
        const auto [own, usual] =
            std::ranges::mismatch(shard.fields, first.fields, [](const Field& a, const Field& b) {
                return a.units == b.units || a.is_void || b.is_void;
            });
        if (own == shard.fields.end()) return;
        throw mismatch(units_in_words(own->units) + (shard.named ? " for " + own->name : ""),
                       units_in_words(usual->units));
    }
    const auto described = [](auto field, const SourceLayout& layout) -> std::string {
        if (field == layout.fields.end()) return "no further column";
        return fmt::format("the {} column {}",
                           field->date      ? "date"
                           : field->numeric ? "number"
                                            : "text",
                           field->name);
    };
    throw mismatch(described(mine, shard), described(theirs, first));
}

void require_same_grid(const SourceLayout& first, std::span<const Coordinate> first_grid,
                       const Shard& shard) {
    const std::vector<Coordinate> grid = shard.grid();
    const auto mismatch = [&](const std::string& has, const std::string& first_has) {
        return shard_mismatch(first, shard.layout(), has, first_has);
    };
    const auto name_at = [](std::span<const Coordinate> all, std::size_t i) {
        return i < all.size() ? "the coordinate " + all[i].name : "no further coordinate";
    };
    for (std::size_t i = 0; i < std::max(grid.size(), first_grid.size()); ++i) {
        if (name_at(grid, i) != name_at(first_grid, i))
            throw mismatch(name_at(grid, i), name_at(first_grid, i));
        const Coordinate& own = grid[i];
        const Coordinate& usual = first_grid[i];
        if (own.values.size() != usual.values.size()) {
            throw mismatch(
                fmt::format("{} for {}", counted(std::ssize(own.values), "value"), own.name),
                format_count(std::ssize(usual.values)));
        }
        if (const auto at = first_difference(usual.values, own.values)) {
            throw mismatch(fmt::format("{}[{}] = {}", own.name, *at, own.values[*at]),
                           fmt::format("{}", usual.values[*at]));
        }
        // CF has a dozen spellings of degrees.
        if (own.units != usual.units &&
            !(own.units.starts_with("degree") && usual.units.starts_with("degree")))
            throw mismatch(units_in_words(own.units) + " for " + own.name,
                           units_in_words(usual.units));
    }
}

Index type_bits(const Field& field) {
    if (field.is_void) return void_bit;
    const Type whole = field.whole_type == Type::text ? field.type : field.whole_type;
    return (field.date      ? date_bit
            : field.numeric ? number_bit
                            : text_bit) |
           type_bit(field.type) | type_bit(whole) << whole_shift | (field.narrow ? 0 : wide_bit) |
           (field.boolean ? 0 : not_boolean_bit);
}

void widen(Field& field, Index bits) {
    if (bits == void_bit) return;
    const Index kind = bits & (number_bit | date_bit | text_bit);
    if ((kind & (kind - 1)) != 0)
        throw input_error("the shards differ in whether the column " + field.name +
                          " holds numbers, dates or text");
    field.is_void = false;
    field.numeric = kind != text_bit;
    field.date = kind == date_bit;
    field.type = common_type(bits & all_types);
    const Type whole = common_type(bits >> whole_shift & all_types);
    field.whole_type = whole == field.type || is_real(whole) ? Type::text : whole;
    field.narrow = (bits & wide_bit) == 0;
    field.boolean = (bits & not_boolean_bit) == 0;
    if ((bits & void_bit) != 0) field.allow_gaps();
}

}  // namespace shoal
