#pragma once

#include "core/dates.hpp"

namespace shoal {

/// How stored numbers stand for times: as steps since an origin, in some calendar.
class TimeUnits {
public:
    /// NumPy's, as pandas names them: "datetime64[ms]", or "datetime64" for nanoseconds.
    static std::optional<TimeUnits> of_numpy(std::string_view type);

    /// CF's "hours since 1900-01-01", with the attribute `calendar`. Nothing for other units, among
    /// them months and years, whose length CF leaves to each reader.
    static std::optional<TimeUnits> of_cf(std::string_view units, std::string_view calendar);

    /// The time `steps` after the origin, or nothing outside the years 0 to 9999. A date in a
    /// climate model's calendar keeps its year, month and day. One that does not exist, such as
    /// February 30, becomes the last of its month.
    std::optional<Instant> instant(Index steps) const;

    /// The same, to the nearest microsecond.
    std::optional<Instant> instant(double steps) const;

    /// Whether its calendar has days that do not exist.
    bool has_unreal_days() const { return calendar_ >= Calendar::julian; }

private:
    enum class Calendar : std::uint8_t { gregorian, no_leap, julian, all_leap, thirty_day_months };

    static std::optional<Calendar> calendar_named(std::string_view name);
    static Index month_length(Calendar calendar, Index year, Index month);

    /// Days since the calendar's own 1970-01-01.
    static Index count_days(Calendar calendar, CalendarDay day);

    std::optional<Instant> after_origin(Instant span) const;

    Index step_nanoseconds_ = 1;
    Instant origin_;  // counted in its own calendar
    Calendar calendar_ = Calendar::gregorian;
};

}  // namespace shoal
