#include "io/source/time_units.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "core/date_text.hpp"
#include "core/unicode.hpp"

namespace shoal {
namespace {

/// Longer than from the year -9999 to 9999, and short enough that nothing overflows.
constexpr double longest_span_seconds = 7e11;

/// The Julian calendar's 1970-01-01 fell this many days after the Gregorian one's.
constexpr Index julian_lag_days = 13;

/// The length of a time unit, given by its UDUNITS name or symbol.
std::optional<Index> nanoseconds_in(std::string unit) {
    constexpr Index second = nanoseconds_per_second;
    static const std::map<std::string, Index> lengths{{"ns", 1},
                                                      {"nanosecond", 1},
                                                      {"us", 1000},
                                                      {"microsec", 1000},
                                                      {"microsecond", 1000},
                                                      {"ms", 1'000'000},
                                                      {"msec", 1'000'000},
                                                      {"millisec", 1'000'000},
                                                      {"millisecond", 1'000'000},
                                                      {"s", second},
                                                      {"sec", second},
                                                      {"second", second},
                                                      {"min", 60 * second},
                                                      {"minute", 60 * second},
                                                      {"h", 3600 * second},
                                                      {"hr", 3600 * second},
                                                      {"hour", 3600 * second},
                                                      {"d", seconds_per_day * second},
                                                      {"day", seconds_per_day * second},
                                                      {"week", 7 * seconds_per_day * second}};
    if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
    const auto found = lengths.find(unit);
    return found == lengths.end() ? std::nullopt : std::optional(found->second);
}

std::string_view without_spaces(std::string_view text) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

std::optional<TimeUnits> TimeUnits::of_numpy(std::string_view type) {
    constexpr std::string_view stem = "datetime64";
    if (!type.starts_with(stem)) return std::nullopt;
    const std::string_view unit =
        type == stem ? "ns"
                     : type.substr(stem.size() + 1, type.find_first_of(",]") - stem.size() - 1);
    const std::optional<Index> step = nanoseconds_in(std::string(unit));
    if (!step) return std::nullopt;
    TimeUnits units;
    units.step_nanoseconds_ = *step;
    return units;
}

std::optional<TimeUnits> TimeUnits::of_cf(std::string_view units, std::string_view calendar) {
    constexpr std::string_view since = " since ";
    const std::string text = case_folded(units);
    const std::size_t middle = text.find(since);
    if (middle == std::string::npos) return std::nullopt;
    const std::string name = case_folded(without_spaces(calendar));
    const std::string unit(without_spaces(std::string_view(text).substr(0, middle)));
    const auto kind = calendar_named(name);
    const auto origin =
        parse_time_origin(without_spaces(std::string_view(text).substr(middle + since.size())));
    const auto step = unit.starts_with("month") && kind == Calendar::thirty_day_months
                          ? std::optional(30 * seconds_per_day * nanoseconds_per_second)
                          : nanoseconds_in(unit);
    if (!kind || !origin || !step) return std::nullopt;

    // The standard calendar is Julian before the reform, and some reanalyses count from the year 1.
    const CalendarDay day = origin->numbers;
    const bool is_before_reform = kind == Calendar::gregorian && name != "proleptic_gregorian" &&
                                  std::tie(day.year, day.month, day.day) < std::tuple(1582, 10, 15);
    const Index days = is_before_reform ? count_days(Calendar::julian, day) + julian_lag_days
                                        : count_days(*kind, day);
    TimeUnits result;
    result.step_nanoseconds_ = *step;
    result.origin_ = {days * seconds_per_day + origin->seconds, origin->nanoseconds};
    result.calendar_ = *kind;
    return result;
}

std::optional<TimeUnits::Calendar> TimeUnits::calendar_named(std::string_view name) {
    if (name.empty() || name == "standard" || name == "gregorian" ||
        name == "proleptic_gregorian" || name == "utc")
        return Calendar::gregorian;
    if (name == "noleap" || name == "no_leap" || name == "365_day") return Calendar::no_leap;
    if (name == "all_leap" || name == "366_day") return Calendar::all_leap;
    if (name == "360_day") return Calendar::thirty_day_months;
    if (name == "julian") return Calendar::julian;
    return std::nullopt;
}

Index TimeUnits::month_length(Calendar calendar, Index year, Index month) {
    if (calendar == Calendar::thirty_day_months) return 30;
    const bool leaps =
        calendar == Calendar::all_leap || (calendar == Calendar::julian && year % 4 == 0);
    return days_in_month(leaps ? 2000 : 2001, month);
}

Index TimeUnits::count_days(Calendar calendar, CalendarDay day) {
    if (calendar == Calendar::gregorian) return day_number(day);
    const Index year_length = calendar == Calendar::thirty_day_months ? 360
                              : calendar == Calendar::all_leap        ? 366
                                                                      : 365;
    Index days = (day.year - 1970) * year_length + day.day - 1;
    if (calendar == Calendar::julian) days += floor_div(day.year - 1969, 4);
    for (Index month = 1; month < day.month; ++month)
        days += month_length(calendar, day.year, month);
    return days;
}

std::optional<Instant> TimeUnits::after_origin(Instant span) const {
    Instant time =
        Instant::of_ticks(origin_.nanoseconds + span.nanoseconds, nanoseconds_per_second);
    time.seconds += origin_.seconds + span.seconds;
    if (calendar_ != Calendar::gregorian) {
        const Index days = floor_div(time.seconds, seconds_per_day);
        const Index four_years = count_days(calendar_, {1974, 1, 1});
        CalendarDay day{1970 + 4 * floor_div(days, four_years)};
        while (count_days(calendar_, {day.year + 1, 1, 1}) <= days) ++day.year;
        if (day.year < 0 || day.year > 9999) return std::nullopt;
        day.day += days - count_days(calendar_, day);
        while (day.day > month_length(calendar_, day.year, day.month))
            day.day -= month_length(calendar_, day.year, day.month++);
        day.day = std::min(day.day, days_in_month(day.year, day.month));
        time.seconds += (day_number(day) - days) * seconds_per_day;
    }
    return time.is_in_range() ? std::optional(time) : std::nullopt;
}

std::optional<Instant> TimeUnits::instant(Index steps) const {
    if (std::abs(static_cast<double>(steps)) * static_cast<double>(step_nanoseconds_) / 1e9 >
        longest_span_seconds)
        return std::nullopt;
    return after_origin(step_nanoseconds_ < nanoseconds_per_second
                            ? Instant::of_ticks(steps, nanoseconds_per_second / step_nanoseconds_)
                            : Instant{steps * (step_nanoseconds_ / nanoseconds_per_second)});
}

std::optional<Instant> TimeUnits::instant(double steps) const {
    const long double microseconds = static_cast<long double>(steps) * step_nanoseconds_ / 1000;
    if (std::abs(microseconds) > longest_span_seconds * 1e6) return std::nullopt;
    // A step such as 1/24 day is inexact as a double, so snap to a whole second within rounding
    // error.
    const long double seconds = std::round(microseconds / 1'000'000);
    const bool is_whole =
        std::abs(microseconds - seconds * 1'000'000) <= std::abs(microseconds) * 0x1p-52L;
    return after_origin(
        Instant::of_ticks(std::llround(is_whole ? seconds * 1'000'000 : microseconds), 1'000'000));
}

}  // namespace shoal
