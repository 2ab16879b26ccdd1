#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>
#include <span>

#include "core/date_text.hpp"
#include "io/text/parse/syntax.hpp"

// What the text of a cell stands for.

namespace shoal::text {

/// Numbers keep their decimal marks apart, since only the whole table shows which it uses.
enum class Kind : std::uint8_t {
    missing,
    whole,
    real,            ///< With no decimal mark: 1e5, inf
    point,           ///< 1.5
    point_or_group,  ///< 1.234, where the point may set off thousands
    comma,
    comma_or_group,
    styled,  ///< A number in a form that is not read: 1,234.5 or 12%
    word,

    // Words that `classify_word` tells from the rest.
    date,
    boolean,
    code  ///< A short word that could be a grade or a class among small numbers: K, X, 3A, 5+
};
constexpr Index kind_count = 12;

/// Bits that record what in a cell restricts how its column can be read.
namespace trait {
// Traits of a whole number.
constexpr Index negative = 1;
constexpr Index past_f64 = 2;
constexpr Index past_i64 = 4;
constexpr Index only_text = 8;  ///< Leading zeros, or more than 64 bits
constexpr Index large = 16;     ///< Above 39, so not a grade or a chromosome number

// Traits of a date.
constexpr Index unclear = 32;  ///< Its order must come from the other dates, or the user
constexpr Index short_year = 64;
constexpr Index whole_date = 128;  ///< It has a day, and a year of four digits
constexpr Index rules_out(DateOrder order) {
    return Index{256} << static_cast<int>(order);
}
constexpr Index ordered = 4096;    ///< Its day and month are numbers that could change places
constexpr Index no_season = 8192;  ///< It is not, like 2011-12, also a year and the next

// A trait of a code.
constexpr Index loose_code = 2048;  ///< Not just one or two capitals, so perhaps a typo
}  // namespace trait

struct Reading {
    Kind kind = Kind::word;
    Index traits = 0;
};

constexpr bool is_large(std::string_view digits) {
    return digits.size() > 2 || (digits.size() == 2 && digits[0] > '3');
}

/// `further` are the user's own words for a missing value.
bool is_missing(std::string_view cell, std::span<const std::string> further);
Reading classify(std::string_view cell, std::span<const std::string> further);

/// Whether it is what people type in the place of a number, as ND or <0.1, and so no grade or unit.
bool stands_for_no_value(std::string_view word);

/// For a cell that `classify` calls a word.
Reading classify_word(std::string_view cell);

/// Like `classify`, with a fast path that recognises plain numbers from `Cell::non_digits`.
inline Reading classify_cell(const Cell& cell, std::span<const std::string> further) {
    if (cell.non_digits == Cell::unmarked || !further.empty()) return classify(cell.raw, further);
    const int sign = static_cast<int>(cell.raw.front() == '-');
    const char* const number = cell.raw.data() + sign;
    const Index size = std::ssize(cell.raw) - sign;
    const std::uint32_t marks = cell.non_digits >> sign;
    if (marks == 0 && size > 0 && size < 16 && number[0] != '0')
        return {Kind::whole,
                sign * trait::negative | (is_large(cell.raw.substr(sign)) ? trait::large : 0)};
    const int point = std::countr_zero(marks);
    const bool is_decimal =
        marks != 0 && (marks & (marks - 1)) == 0 && number[point] == '.' && size > 1;
    if (!is_decimal) return classify(cell.raw, further);
    const bool group = size - point == 4 && point >= 1 && point <= 3 && number[0] != '0';
    return {group ? Kind::point_or_group : Kind::point};
}

/// `to_real` for what `from_chars` does not take as it stands.
std::optional<double> to_unusual_real(std::string_view cell, std::span<const std::string> further);

/// The nearest double, with either decimal mark. NaN if the cell is missing.
inline std::optional<double> to_real(std::string_view cell, std::span<const std::string> further) {
    double value = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    const bool is_usual = error == std::errc() && end == cell.data() + cell.size() &&
                          !std::isnan(value) && (further.empty() || !is_missing(cell, further));
    if (is_usual) return value;
    return to_unusual_real(cell, further);
}

inline std::uint64_t word_at(const char* letters) {
    static_assert(std::endian::native == std::endian::little);
    std::uint64_t word = 0;
    std::memcpy(&word, letters, sizeof(word));
    return word;
}

/// The value of the first `count` of a word's eight letters, which are digits.
inline Index value_of_digits(std::uint64_t word, Index count) {
    word = (word & 0x0f0f0f0f0f0f0f0f) << 4 * (8 - count) << 4 * (8 - count);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return static_cast<Index>((word * 10'000 + (word >> 32)) & 0xffffffff);
}

/// Like `to_real`, with a fast path for a short decimal. Its digits and its power of ten are both
/// exact in a double, so one division rounds correctly.
inline std::optional<double> cell_to_real(const Cell& cell, std::span<const std::string> further) {
    if (cell.non_digits == Cell::unmarked || !further.empty()) return to_real(cell.raw, further);
    const int sign = static_cast<int>(cell.raw.front() == '-');
    const char* const number = cell.raw.data() + sign;
    const Index size = std::ssize(cell.raw) - sign;
    const std::uint32_t marks = cell.non_digits >> sign;
    const Index whole = marks == 0 ? size : std::countr_zero(marks);
    const Index fraction = marks == 0 ? 0 : size - whole - 1;
    if (whole == 0 || whole > 7 || fraction > 8 ||
        (marks != 0 && ((marks & (marks - 1)) != 0 || number[whole] != '.')))
        return to_real(cell.raw, further);
    static constexpr std::array signs{1.0, -1.0};
    static constexpr std::array powers{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};
    if (size <= 8 && marks != 0) {
        // Close the gap of the point, and convert all digits together.
        const std::uint64_t before = (std::uint64_t{1} << 8 * whole) - 1;
        const std::uint64_t joined = (word_at(number) & before) | (word_at(number + 1) & ~before);
        return signs[sign] * static_cast<double>(value_of_digits(joined, size - 1)) /
               powers[fraction];
    }
    const auto digits =
        static_cast<double>(value_of_digits(word_at(number), whole)) * powers[fraction] +
        static_cast<double>(value_of_digits(word_at(number + size - fraction), fraction));
    return signs[sign] * digits / powers[fraction];
}

template <class Whole>
inline std::optional<Whole> to_whole(std::string_view cell) {
    cell = trimmed(cell);
    if (cell.starts_with('+')) cell.remove_prefix(1);
    Whole value = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    if (error != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
    return value;
}

}  // namespace shoal::text
