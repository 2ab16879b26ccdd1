#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shoal/core/types.hpp"

namespace shoal {

constexpr Index seconds_per_day = 86'400;
constexpr Index nanoseconds_per_second = 1'000'000'000;

/// A day as some calendar names it.
struct CalendarDay {
    Index year = 1970;
    Index month = 1;
    Index day = 1;
};

/// Days since 1970-01-01 and back, in the Gregorian calendar continued into the past.
Index day_number(CalendarDay day);
CalendarDay calendar_day(Index day_number);
Index days_in_month(Index year, Index month);

/// Rounds down, where `/` would round a time before 1970 up.
constexpr Index floor_div(Index count, Index divisor) {
    return count / divisor - (count % divisor < 0 ? 1 : 0);
}

/// A point in time, counted from 1970-01-01 00:00 UTC without leap seconds. Every reader converts
/// dates through this type, so that a date gives the same number in all file formats.
struct Instant {
    Index seconds = 0;
    Index nanoseconds = 0;  ///< Under a second

    static Instant of_ticks(Index ticks, Index ticks_per_second);

    /// Whether its year has four digits, as ISO 8601 asks.
    bool is_in_range() const;

    /// Days since 1970-01-01, which is a date's value as a feature.
    double days() const;

    /// The shortest ISO 8601 text: 2024-01-31, 2024-01-31T12:00:00 or 2024-01-31T12:00:00.250.
    std::string iso_text() const;
};

/// ISO text for a number of days since 1970-01-01, rounded to the second.
std::string iso_text_of_days(double days);

/// Spells ISO text out to `width` bytes with zeros, so that a column has one form throughout.
std::string padded_iso_text(std::string text, Index width);

}  // namespace shoal
