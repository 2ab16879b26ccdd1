#include "io/text/parse/cells.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "shoal/core/text.hpp"

namespace shoal::text {
namespace {

using namespace std::string_view_literals;

constexpr std::array missing_words{"NA"sv,   "?"sv,    "NaN"sv,  "nan"sv,  "NAN"sv,
                                   "-nan"sv, "-NaN"sv, "N/A"sv,  "n/a"sv,  "#N/A"sv,
                                   "#NA"sv,  "<NA>"sv, "NULL"sv, "null"sv, "NaT"sv};

constexpr auto missing_initials = [] {
    std::array<bool, 256> initials{};
    for (const std::string_view word : missing_words) initials[word.front()] = true;
    return initials;
}();

// With the no-break spaces, the typographic apostrophe and the true minus sign.
constexpr std::array group_marks{","sv, "."sv, " "sv, "'"sv, "\u00a0"sv, "\u202f"sv, "\u2019"sv};
constexpr std::array ornaments{"%"sv, "$"sv, "€"sv, "£"sv, "¥"sv,      "₹"sv,      "("sv,
                               ")"sv, "-"sv, "+"sv, " "sv, "\u00a0"sv, "\u202f"sv, "\u2212"sv};

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

// Each of these takes something off the front of `text`, if it is there.

std::string_view take_digits(std::string_view& text) {
    std::size_t count = 0;
    while (count < text.size() && is_digit(text[count])) ++count;
    const std::string_view digits(text.data(), count);
    text.remove_prefix(count);
    return digits;
}

char take_either(std::string_view& text, char one, char other) {
    if (text.empty() || (text.front() != one && text.front() != other)) return 0;
    const char taken = text.front();
    text.remove_prefix(1);
    return taken;
}

bool take_any(std::string_view& text, std::span<const std::string_view> choices) {
    for (const std::string_view choice : choices) {
        if (!text.starts_with(choice)) continue;
        text.remove_prefix(choice.size());
        return true;
    }
    return false;
}

bool is_exponent(std::string_view text, char lower, char upper) {
    if (take_either(text, lower, upper) == 0) return false;
    take_either(text, '+', '-');
    return !take_digits(text).empty() && text.empty();
}

bool is_infinity(std::string_view text) {
    return (text.size() == 3 || text.size() == 8) && (text[0] | 0x20) == 'i' &&
           strncasecmp(text.data(), "infinity", text.size()) == 0;
}

Index traits_of(std::string_view digits, bool negative) {
    Index traits = (negative ? trait::negative : 0) | (is_large(digits) ? trait::large : 0);
    if (digits.size() > 1 && digits.front() == '0') traits |= trait::only_text;
    if (digits.size() < 16) return traits;
    const auto size = to_whole<std::uint64_t>(digits);
    if (!size) return traits | trait::only_text;
    if (*size > std::uint64_t{1} << 53) traits |= trait::past_f64;
    if (*size > (std::uint64_t{1} << 63) - (negative ? 0 : 1)) traits |= trait::past_i64;
    return traits;
}

/// Checks the form alone, which takes a fraction of the time of a conversion.
inline Reading classify_number(std::string_view text) {
    const char sign = take_either(text, '+', '-');
    const std::string_view whole = take_digits(text);
    if (text.empty() && !whole.empty()) return {Kind::whole, traits_of(whole, sign == '-')};

    const char mark = take_either(text, '.', ',');
    const std::string_view fraction = take_digits(text);
    if (whole.empty() && fraction.empty()) {
        return {mark == 0 && is_infinity(text) ? Kind::real : Kind::word};
    }
    if (!text.empty() && !is_exponent(text, 'e', 'E')) return {Kind::word};
    if (mark == 0) return {Kind::real};

    const bool group = fraction.size() == 3 && text.empty() && !whole.empty() &&
                       whole.size() <= 3 && whole.front() != '0';
    if (mark == '.') return {group ? Kind::point_or_group : Kind::point};
    return {group ? Kind::comma_or_group : Kind::comma};
}

bool is_styled(std::string_view text) {
    if (std::isalpha(text.front() & 0xff) != 0) return false;
    while (take_any(text, ornaments)) continue;
    const std::size_t lead = take_digits(text).size();
    for (std::string_view rest = text; lead >= 1 && lead <= 3; text = rest) {
        if (!take_any(rest, group_marks) || take_digits(rest).size() != 3) break;
    }
    const bool fraction = take_either(text, '.', ',') != 0 && !take_digits(text).empty();
    if (lead == 0 && !fraction) return false;
    if (fraction && is_exponent(text, 'd', 'D')) return true;  // Fortran's
    if (text == "+") return false;                             // "65+" is a class
    while (take_any(text, ornaments)) continue;
    return text.empty();
}

/// Words that people type for "no value".
constexpr std::array absence_words{"na"sv,    "nd"sv,   "nan"sv,     "nil"sv,    "none"sv, "null"sv,
                                   "miss"sv,  "unk"sv,  "err"sv,     "bdl"sv,    "lod"sv,  "tbd"sv,
                                   "error"sv, "n.d."sv, "missing"sv, "unknown"sv};

bool is_code(std::string_view word) {
    const auto is_part = [](char letter) {
        return std::isalnum(letter & 0xff) != 0 || letter == '+' || letter == '-';
    };
    return word.size() <= 5 && word[0] != '-' && word[0] != '+' &&
           std::ranges::all_of(word, is_part) && !stands_for_no_value(word);
}

/// The date's traits, or nothing if it is invalid in every order of day, month and year.
std::optional<Index> traits_of_date(const WrittenDate& date) {
    using Form = WrittenDate::Form;
    Index traits = date.has_short_year        ? trait::short_year
                   : date.form == Form::month ? 0
                                              : trait::whole_date;
    if (date.form != Form::month || (date.numbers.year + 1) % 100 != date.numbers.month)
        traits |= trait::no_season;
    if (date.form != Form::dotted && date.form != Form::unclear)
        return date.instant(DateOrder::year_first) ? std::optional(traits) : std::nullopt;
    traits |= trait::ordered;
    std::optional<Index> first_reading;
    for (const DateOrder order :
         {DateOrder::day_first, DateOrder::month_first, DateOrder::year_first}) {
        const std::optional<Instant> instant = date.instant(order);
        if (!instant) traits |= trait::rules_out(order);
        if (instant && !first_reading) first_reading = instant->seconds;
        if (instant && instant->seconds != first_reading && date.form == Form::unclear)
            traits |= trait::unclear;
    }
    return first_reading ? std::optional(traits) : std::nullopt;
}

bool is_among(std::string_view cell, std::span<const std::string> words) {
    return !words.empty() && std::ranges::find(words, cell) != words.end();
}

}  // namespace

bool is_missing(std::string_view cell, std::span<const std::string> further) {
    cell = trimmed(cell);
    if (cell.empty() || is_among(cell, further)) return true;
    return missing_initials[cell.front() & 0xff] &&
           std::ranges::find(missing_words, cell) != missing_words.end();
}

Reading classify(std::string_view cell, std::span<const std::string> further) {
    cell = trimmed(cell);
    if (is_among(cell, further)) return {Kind::missing};
    const Reading number = classify_number(cell);
    if (number.kind != Kind::word) return number;
    if (is_missing(cell, {})) return {Kind::missing};
    return {is_styled(cell) ? Kind::styled : Kind::word};
}

bool stands_for_no_value(std::string_view word) {
    const auto is_word = [&](std::string_view absence) {
        return word.size() == absence.size() && (word[0] | 0x20) == absence[0] &&
               strncasecmp(word.data(), absence.data(), word.size()) == 0;
    };
    return word.starts_with('<') || word.starts_with('>') ||
           std::ranges::any_of(absence_words, is_word);
}

Reading classify_word(std::string_view cell) {
    cell = trimmed(cell);
    if (parse_boolean(cell)) return {Kind::boolean};
    if (is_code(cell)) {
        const bool is_capitals = cell.size() <= 2 && std::ranges::all_of(cell, [](char letter) {
                                     return letter >= 'A' && letter <= 'Z';
                                 });
        return {Kind::code, is_capitals ? 0 : trait::loose_code};
    }
    if (std::ranges::none_of(cell, is_digit)) return {Kind::word};
    const std::optional<WrittenDate> date = WrittenDate::parse(cell);
    const std::optional<Index> traits = date ? traits_of_date(*date) : std::nullopt;
    return traits ? Reading{Kind::date, *traits} : Reading{Kind::word};
}

std::optional<double> to_unusual_real(std::string_view cell, std::span<const std::string> further) {
    if (is_missing(cell, further)) return std::numeric_limits<double>::quiet_NaN();

    cell = trimmed(cell);
    std::string plain(cell.substr(cell.starts_with('+') ? 1 : 0));
    std::ranges::replace(plain, ',', '.');
    double value = 0;
    const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
    if (end != plain.data() + plain.size()) return std::nullopt;
    // `from_chars` does not say whether it was underflow or overflow.
    if (error == std::errc::result_out_of_range) return std::strtod(plain.c_str(), nullptr);
    return error == std::errc() ? std::optional(value) : std::nullopt;
}

}  // namespace shoal::text
