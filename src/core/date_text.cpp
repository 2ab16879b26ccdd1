#include "core/date_text.hpp"

#include <strings.h>

#include <array>
#include <span>

namespace shoal {
namespace {

using Form = WrittenDate::Form;

constexpr std::array<std::string_view, 12> month_names{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names{
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

struct Digits {
    Index value = 0;
    Index count = 0;

    bool is_day_or_month() const { return count == 1 || count == 2; }
};

/// Takes the parts of a date off the front of a text.
class DateScanner {
public:
    explicit DateScanner(std::string_view text) : rest_(text) {}

    bool at_end() const { return rest_.empty(); }

    /// Returns the letter that it took, or 0.
    char take_one_of(std::string_view letters) {
        if (rest_.empty() || letters.find(rest_.front()) == std::string_view::npos) return 0;
        const char letter = rest_.front();
        rest_.remove_prefix(1);
        return letter;
    }

    void skip(std::string_view letters) {
        while (take_one_of(letters) != 0) continue;
    }

    bool take_word(std::string_view word) {
        if (rest_.size() < word.size() || strncasecmp(rest_.data(), word.data(), word.size()) != 0)
            return false;
        rest_.remove_prefix(word.size());
        return true;
    }

    Digits take_digits(Index most = 9) {
        Digits digits;
        for (; digits.count < most && !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9';
             ++digits.count, rest_.remove_prefix(1)) {
            digits.value = 10 * digits.value + (rest_[0] - '0');
        }
        return digits;
    }

    /// Takes one of `names`, or a prefix of three or more letters. Returns its 1-based number, or
    /// 0.
    Index take_name(std::span<const std::string_view> names) {
        std::size_t letters = 0;
        while (letters < rest_.size() && (rest_[letters] | 0x20) >= 'a' &&
               (rest_[letters] | 0x20) <= 'z')
            ++letters;
        for (Index i = 0; letters >= 3 && i < std::ssize(names); ++i) {
            if (letters <= names[i].size() && take_word(names[i].substr(0, letters))) return i + 1;
        }
        return 0;
    }

    /// Takes an optional time of day and zone. Returns false if they are invalid or text remains.
    bool take_time(WrittenDate& date) {
        skip(", ");
        if (take_one_of("Tt") != 0 || (!at_end() && rest_[0] >= '0' && rest_[0] <= '9')) {
            if (!take_clock(date)) return false;
        }
        skip(" ");
        if (!take_word("Z") && !take_word("UTC")) take_word("GMT");
        if (const char sign = take_one_of("+-"); sign != 0) {
            const Digits hours = take_digits(2);
            take_one_of(":");
            const Index minutes = take_digits(2).value;
            if (hours.count == 0 || hours.value > 14 || minutes > 59) return false;
            date.seconds += (sign == '-' ? 60 : -60) * (60 * hours.value + minutes);
        }
        return at_end();
    }

    /// Whether what follows can only be a time. It keeps 2024-01-31-07 from being a day and a zone.
    bool is_before_time() const {
        return at_end() || std::string_view("Tt ,Z").find(rest_[0]) != std::string_view::npos;
    }

private:
    bool take_clock(WrittenDate& date) {
        Digits hours = take_digits(2);
        // Some countries write 12.30. ISO's fractions of an hour or a minute are not read.
        const char separator = take_one_of(":.");
        const Digits minute_digits = take_digits(2);
        if (separator == '.' && minute_digits.count != 2) return false;
        take_one_of({&separator, 1});
        const Digits second_digits = take_digits(2);
        const Index minutes = minute_digits.value;
        const Index seconds = second_digits.value;
        if (second_digits.count > 0 && take_one_of(".,") != 0) {
            Digits fraction = take_digits();
            for (; fraction.count < 9; ++fraction.count) fraction.value *= 10;
            date.nanoseconds = fraction.value;
            skip("0123456789");
        }
        skip(" ");
        if (const bool is_late = take_word("pm"); is_late || take_word("am")) {
            if (hours.value > 12) return false;
            hours.value = hours.value % 12 + (is_late ? 12 : 0);
        }
        date.seconds = 3600 * hours.value + 60 * minutes + seconds;
        return hours.count > 0 && minutes < 60 && seconds <= 60 && date.seconds <= seconds_per_day;
    }

    std::string_view rest_;
};

/// 2024-01 could as well be a part's number, so only likely years count.
std::optional<WrittenDate> month_alone(Digits year, Index month) {
    if (year.count != 4 || year.value < 1600 || year.value >= 2100) return std::nullopt;
    return WrittenDate{Form::month, {year.value, month, 1}};
}

std::optional<WrittenDate> with_named_month(Digits year, Index month, Digits day) {
    if (!day.is_day_or_month() || (year.count != 2 && year.count != 4)) return std::nullopt;
    return WrittenDate{Form::clear, {year.value, month, day.value}, year.count == 2};
}

void skip_after_day(DateScanner& scanner) {
    for (const std::string_view ending : {"st", "nd", "rd", "th"}) scanner.take_word(ending);
    scanner.skip(" ,.-/");
}

/// Jan 31, 2024 and Jan 2024.
std::optional<WrittenDate> take_after_month(DateScanner& scanner, Index month) {
    scanner.skip(" .-/");
    const Digits day = scanner.take_digits();
    if (scanner.at_end()) return month_alone(day, month);
    skip_after_day(scanner);
    return with_named_month(scanner.take_digits(), month, day);
}

/// Parses the rest of an all-numeric date, after its first number and separator.
std::optional<WrittenDate> take_numbers(DateScanner& scanner, Digits first, char separator) {
    const Digits second = scanner.take_digits();
    if (separator == '/' && first.is_day_or_month() && scanner.at_end())
        return month_alone(second, first.value);
    if (!second.is_day_or_month()) return std::nullopt;
    if (scanner.at_end())
        return separator == '-' && second.count == 2 ? month_alone(first, second.value)
                                                     : std::nullopt;
    if (scanner.take_one_of({&separator, 1}) == 0) return std::nullopt;
    const Digits third = scanner.take_digits();
    const CalendarDay numbers{first.value, second.value, third.value};
    if (first.count == 4 && third.is_day_or_month()) {
        const bool is_iso = separator == '-' && second.count == 2 && third.count == 2;
        return WrittenDate{is_iso ? Form::iso : Form::clear, numbers};
    }
    // 1.2.10 is more likely a version, and 1-2-10 a code.
    const bool is_short =
        third.count == 2 && (separator == '/' || (first.count == 2 && second.count == 2));
    if (!first.is_day_or_month() || (third.count != 4 && !is_short)) return std::nullopt;
    return WrittenDate{separator == '.' ? Form::dotted : Form::unclear, numbers, is_short};
}

std::optional<WrittenDate> take_day(DateScanner& scanner) {
    if (scanner.take_name(weekday_names) != 0) scanner.skip(" ,.");
    if (const Index month = scanner.take_name(month_names); month != 0)
        return take_after_month(scanner, month);
    const Digits first = scanner.take_digits();
    if (first.count == 0) return std::nullopt;
    if (first.count == 8 && DateScanner(scanner).take_one_of("T") != 0)
        return WrittenDate{Form::iso,
                           {first.value / 10'000, first.value / 100 % 100, first.value % 100}};
    DateScanner named = scanner;
    skip_after_day(named);
    if (const Index month = named.take_name(month_names); month != 0) {
        scanner = named;
        scanner.skip(" ,.-/");
        const Digits last = scanner.take_digits();
        return first.count == 4 ? with_named_month(first, month, last)
                                : with_named_month(last, month, first);
    }
    const char separator = scanner.take_one_of("-/.");
    return separator == 0 ? std::nullopt : take_numbers(scanner, first, separator);
}

}  // namespace

std::optional<WrittenDate> WrittenDate::parse(std::string_view text) {
    DateScanner scanner(text);
    std::optional<WrittenDate> date = take_day(scanner);
    return date && scanner.is_before_time() && scanner.take_time(*date) ? date : std::nullopt;
}

std::optional<Instant> WrittenDate::instant(DateOrder order) const {
    CalendarDay day = numbers;
    if (form == Form::dotted || form == Form::unclear) {
        const auto [first, second, third] = numbers;
        if (order == DateOrder::day_first) day = {third, second, first};
        if (order == DateOrder::month_first) day = {third, first, second};
        if (order == DateOrder::year_first && !has_short_year) return std::nullopt;
    }
    if (has_short_year) day.year += day.year < 69 ? 2000 : 1900;
    if (day.month < 1 || day.month > 12 || day.day < 1 ||
        day.day > days_in_month(day.year, day.month))
        return std::nullopt;
    const Instant instant{day_number(day) * seconds_per_day + seconds, nanoseconds};
    return instant.is_in_range() ? std::optional(instant) : std::nullopt;
}

std::string WrittenDate::iso_text(DateOrder order) const {
    const std::optional<Instant> time = instant(order);
    if (!time) return "";
    return form == Form::month ? time->iso_text().substr(0, 7) : time->iso_text();
}

std::optional<Instant> parse_iso_date(std::string_view text) {
    if (text.empty() || text[0] < '0' || text[0] > '9') return std::nullopt;
    const std::optional<WrittenDate> date = WrittenDate::parse(text);
    if (!date || (date->form != Form::iso && date->form != Form::month)) return std::nullopt;
    return date->instant(DateOrder::year_first);
}

std::optional<WrittenDate> parse_time_origin(std::string_view text) {
    DateScanner scanner(text);
    const Index sign = scanner.take_one_of("+-") == '-' ? -1 : 1;
    const Digits year = scanner.take_digits(4);
    WrittenDate date{.numbers = {sign * year.value}};
    if (scanner.take_one_of("-") != 0) date.numbers.month = scanner.take_digits(2).value;
    if (scanner.take_one_of("-") != 0) date.numbers.day = scanner.take_digits(2).value;
    const bool is_sound = year.count > 0 && Range{1, 13}.contains(date.numbers.month) &&
                          Range{1, 32}.contains(date.numbers.day);
    return is_sound && scanner.take_time(date) ? std::optional(date) : std::nullopt;
}

}  // namespace shoal
