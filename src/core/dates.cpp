#include "core/dates.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>

namespace shoal {
namespace {

std::chrono::year_month month_of(Index year, Index month) {
    return std::chrono::year(static_cast<int>(year)) / static_cast<int>(month);
}

}  // namespace

Index day_number(CalendarDay day) {
    const std::chrono::sys_days first = month_of(day.year, day.month) / 1;
    return first.time_since_epoch().count() + day.day - 1;
}

CalendarDay calendar_day(Index day_number) {
    const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(day_number))};
    return {static_cast<int>(day.year()), static_cast<unsigned>(day.month()),
            static_cast<unsigned>(day.day())};
}

Index days_in_month(Index year, Index month) {
    return static_cast<unsigned>((month_of(year, month) / std::chrono::last).day());
}

Instant Instant::of_ticks(Index ticks, Index ticks_per_second) {
    const Index rest = (ticks % ticks_per_second + ticks_per_second) % ticks_per_second;
    return {floor_div(ticks, ticks_per_second), rest * (nanoseconds_per_second / ticks_per_second)};
}

bool Instant::is_in_range() const {
    constexpr Range days_of_years_0_to_9999{-719'528, 2'932'897};
    return days_of_years_0_to_9999.contains(floor_div(seconds, seconds_per_day));
}

double Instant::days() const {
    return (static_cast<double>(seconds) + static_cast<double>(nanoseconds) / 1e9) /
           seconds_per_day;
}

std::string Instant::iso_text() const {
    const Index whole_days = floor_div(seconds, seconds_per_day);
    const Index time = seconds - whole_days * seconds_per_day;
    const CalendarDay day = calendar_day(whole_days);
    std::string text = fmt::format("{:04}-{:02}-{:02}", day.year, day.month, day.day);
    if (time == 0 && nanoseconds == 0) return text;
    text += fmt::format("T{:02}:{:02}:{:02}", time / 3600, time / 60 % 60, time % 60);
    if (nanoseconds == 0) return text;
    text += fmt::format(".{:09}", nanoseconds);
    while (text.ends_with("000")) text.resize(text.size() - 3);
    return text;
}

std::string iso_text_of_days(double days) {
    return Instant{std::llround(days * seconds_per_day)}.iso_text();
}

std::string padded_iso_text(std::string text, Index width) {
    constexpr std::string_view zeros = "0000-01-01T00:00:00.000000000";
    if (!text.empty() && std::ssize(text) < width)
        text += zeros.substr(text.size(), width - text.size());
    return text;
}

}  // namespace shoal
