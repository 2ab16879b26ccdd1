#include "core/date_text.hpp"
#include "io/source/time_units.hpp"
#include "support/world.hpp"

namespace shoal::test {
namespace {

std::string as_iso(std::string_view text, DateOrder order = DateOrder::day_first) {
    const std::optional<WrittenDate> date = WrittenDate::parse(text);
    return date ? date->iso_text(order) : "";
}

template <class Steps>
std::string cf_time(std::string_view units, std::string_view calendar, Steps steps) {
    const auto time = TimeUnits::of_cf(units, calendar);
    const auto instant = time ? time->instant(steps) : std::nullopt;
    return instant ? instant->iso_text() : "";
}

}  // namespace

TEST(Dates, AllSpellingsOfADayAreThatDay) {
    for (const char* text : {"2024-01-31", "2024/01/31", "2024.1.31", "31.01.2024", "31/1/2024",
                             "31-01-2024", "31 Jan 2024", "31-JAN-24", "31jan2024", "Jan 31, 2024",
                             "31. January 2024", "Wed, 31st January 2024", "2024-Jan-31",
                             "2024-01-31T00:00:00Z", "2024-01-30 24:00", "20240131T0100+01"})
        EXPECT_EQ(as_iso(text), "2024-01-31") << text;
    EXPECT_EQ(as_iso("01/31/2024 1:05 PM", DateOrder::month_first), "2024-01-31T13:05:00");
    EXPECT_EQ(as_iso("69/01/02", DateOrder::year_first), "1969-01-02");
    EXPECT_EQ(as_iso("1969-12-31 23:59:59,25 -00:30"), "1970-01-01T00:29:59.250");
    EXPECT_EQ(as_iso("31.01.2024 12.30"), "2024-01-31T12:30:00");
    EXPECT_EQ(as_iso("Feb 2024"), "2024-02");
    EXPECT_EQ(as_iso("02/2024"), "2024-02");
}

TEST(Dates, CodesAndImpossibleDaysAreNone) {
    for (const char* text :
         {"2023-02-29", "2024-13-01", "0000-00-00", "1.2.10", "2024-01-31-07", "2024-01-31 25:00",
          "1234-05", "2024-01-31T09.5", "2024-01-31 12:30.5", "10.0.0.1", "March", "20240131", ""})
        EXPECT_EQ(as_iso(text), "") << text;
}

TEST(Dates, AreDaysSince1970) {
    EXPECT_EQ(parse_iso_date("2000-03-01T06:00").value_or(Instant()).days(), 11'017.25);
    EXPECT_EQ(Instant::of_ticks(-1, 1000).iso_text(), "1969-12-31T23:59:59.999");
    EXPECT_EQ(padded_iso_text("2024-02", 19), "2024-02-01T00:00:00");
}

// The expected dates are those of cftime.num2date.
TEST(Dates, CfTimesFollowTheirCalendar) {
    EXPECT_EQ(cf_time("hours since 1-1-1 00:00:0.0", "", 17'067'078.5), "1948-01-01T06:30:00");
    EXPECT_EQ(cf_time("days since 1-1-1", "proleptic_gregorian", Index{719'162}), "1970-01-01");
    EXPECT_EQ(cf_time("days since 1900-01-01", "standard", 45'000 + 1.0 / 24),
              "2023-03-17T01:00:00");
    EXPECT_EQ(cf_time("days since 1850-01-01", "noleap", 54'750.5), "2000-01-01T12:00:00");
    EXPECT_EQ(cf_time("days since 2000-01-01", "360_day", Index{-1}), "1999-12-30");
    EXPECT_EQ(cf_time("days since 1900-01-01", "julian", Index{36'525}), "2000-01-01");
    EXPECT_EQ(cf_time("nanoseconds since 2020-01-01", "", Index{1}),
              "2020-01-01T00:00:00.000000001");
}

TEST(Dates, WhatCfLeavesOpenIsNoTime) {
    EXPECT_EQ(cf_time("days since 2001-01-01", "360_day", Index{59}), "2001-02-28");
    EXPECT_EQ(cf_time("months since 1960-01-01", "", 1.0), "");
    EXPECT_EQ(cf_time("days since 1960-01-01", "none", 1.0), "");
    EXPECT_EQ(cf_time("days since 1960-01-01", "", 1e300), "");
}

}  // namespace shoal::test
