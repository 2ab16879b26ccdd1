#pragma once

#include "core/dates.hpp"

// Dates as people and programs write them.

namespace shoal {

/// Which of the numbers in 01/02/03 is which.
enum class DateOrder : std::uint8_t { day_first, month_first, year_first };

/// A date as parsed, before it is validated. It may be impossible (02/30) or ambiguous (01/02/03).
struct WrittenDate {
    enum class Form : std::uint8_t {
        iso,      ///< 2024-01-31, and 20240131T1200
        month,    ///< 2024-01 or Jan 2024, which stand for the month's first day
        clear,    ///< 2024/01/31 or 31 Jan 2024
        dotted,   ///< 31.01.2024, which by custom has the day first
        unclear,  ///< 01/02/2024
    };

    Form form = Form::iso;
    CalendarDay numbers;  ///< For `dotted` and `unclear`, the three numbers in written order
    bool has_short_year = false;
    Index seconds = 0;  ///< Since that day's midnight in UTC, so a time zone may make it negative
    Index nanoseconds = 0;

    /// Nothing, if the text does not have the shape of a date with an optional time and zone.
    static std::optional<WrittenDate> parse(std::string_view text);

    /// Nothing, if there is no such day. `order` matters only for `dotted` and `unclear` dates. A
    /// two-digit year lies between 1969 and 2068, as in POSIX.
    std::optional<Instant> instant(DateOrder order) const;

    /// Its ISO text, where a month stays a month. Empty, if there is no such day.
    std::string iso_text(DateOrder order) const;
};

/// A date or a month in ISO 8601, with a space allowed in the place of the T.
std::optional<Instant> parse_iso_date(std::string_view text);

/// Parses the reference date in CF time units, such as "1-1-1 0:0:0.0". The file may use another
/// calendar, so the day is not checked against the month's length.
std::optional<WrittenDate> parse_time_origin(std::string_view text);

}  // namespace shoal
