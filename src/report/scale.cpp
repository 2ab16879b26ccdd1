#include "report/scale.hpp"

#include <fmt/format.h>

#include <limits>

#include "core/dates.hpp"
#include "shoal/core/text.hpp"

namespace shoal::report {
namespace {

/// The least of 1, 2 or 5 times a power of ten that is no less than `rough`.
double round_step(double rough) {
    const double power = std::pow(10.0, std::floor(std::log10(rough)));
    for (const double factor : {1, 2, 5}) {
        if (factor * power >= rough) return factor * power;
    }
    return 10 * power;
}

/// The first of some rising steps that is no less than `rough`, or else the last.
double least_reaching(double rough, std::initializer_list<double> steps) {
    return *std::lower_bound(steps.begin(), steps.end() - 1, rough);
}

/// A tick's label, with just enough digits to tell it from the next.
std::string tick_text(double value, double step, double largest) {
    if (value == 0) return "0";
    const auto magnitude = [](double x) {
        return static_cast<int>(std::floor(std::log10(x) + 1e-9));
    };
    if (largest >= 1e6 || largest < 1e-3) {
        const int digits = std::clamp(magnitude(std::abs(value)) - magnitude(step), 0, 15);
        std::string text = fmt::format("{:.{}e}", value, digits);
        const std::size_t mark = text.find('e');
        return fmt::format("{}e{}", text.substr(0, mark), std::stoi(text.substr(mark + 1)));
    }
    if (step >= 1 && largest >= 1e4) return format_count(std::llround(value));
    return fmt::format("{:.{}f}", value, std::max(0, -magnitude(step)));
}

}  // namespace

Extent Extent::widened(double factor) const {
    if (empty()) return {0, 1};
    constexpr double largest = std::numeric_limits<double>::max();
    const double middle = least / 2 + most / 2;
    // Below this, ticks would differ only by rounding.
    const bool is_point = half_length() <= std::max(1e-13 * std::abs(middle), 1e-300);
    const double half = is_point ? std::max(1.0, std::abs(middle) / 10) : factor * half_length();
    return {std::max(-largest, middle - half), std::min(largest, middle + half)};
}

double Scale::operator()(double value) const {
    return std::round(10 * (from_ + (to_ - from_) * extent_.share_at(stretched(axis_, value)))) /
           10;
}

std::vector<Tick> Scale::named_ticks(Index most) const {
    std::vector<Tick> ticks;
    const Index count = std::ssize(axis_.names);
    for (Index i = 0; i < count; i += ceil_div(count, most))
        ticks.push_back({static_cast<double>(i), axis_.names[i]});
    return ticks;
}

std::vector<Tick> Scale::power_ticks(Index most) const {
    const auto first = static_cast<Index>(std::floor(extent_.least));
    const auto last = static_cast<Index>(std::floor(extent_.most));
    const Vector factors = 3 * (extent_.most - extent_.least) <= static_cast<double>(most)
                               ? Vector{1, 2, 5}
                               : Vector{1};
    std::vector<Tick> ticks;
    for (Index power = first; power <= last; ++power) {
        if (power % ceil_div(std::max<Index>(last - first, 1), most) != 0) continue;
        const double unit = std::pow(10.0, static_cast<double>(power));
        for (const double factor : factors) {
            const double share = extent_.share_at(std::log10(factor * unit));
            if (share >= 0 && share <= 1)
                ticks.push_back({factor * unit, tick_text(factor * unit, unit, unit)});
        }
    }
    return ticks;
}

std::vector<Tick> Scale::even_ticks(double step, Index most,
                                    const std::function<std::string(double)>& text_of) const {
    std::vector<Tick> ticks;
    for (Index i = 0; i <= most; ++i) {
        const double value = (std::ceil(extent_.least / step) + static_cast<double>(i)) * step;
        if (value <= extent_.most) ticks.push_back({value, text_of(value)});
    }
    return ticks;
}

std::vector<Tick> Scale::degree_ticks(Index most) const {
    const double rough = extent_.half_length() / static_cast<double>(most) * 2;
    const double step =
        rough > 10 && rough <= 90 ? least_reaching(rough, {15, 20, 30, 60, 90}) : round_step(rough);
    const bool is_longitude = axis_.kind == Axis::Kind::longitudes;
    return even_ticks(step, most, [&](double value) {
        const double degrees = is_longitude ? std::remainder(value, 360) : value;
        const char* sides = is_longitude ? "EW" : "NS";
        const bool has_side = std::abs(degrees) > step / 2 && std::abs(degrees) != 180;
        return fmt::format("{}°{}", tick_text(std::abs(degrees), step, 1),
                           std::string(has_side ? 1 : 0, sides[degrees > 0 ? 0 : 1]));
    });
}

std::vector<Tick> Scale::date_ticks(Index most) const {
    constexpr double days_in_a_month = 30.4;
    const double rough = extent_.half_length() / static_cast<double>(most) * 2;
    if (rough <= 14) {
        constexpr double minute = 1.0 / 1440;
        const double step = minute * least_reaching(rough / minute, {1, 5, 15, 60, 180, 360, 720,
                                                                     1440, 2880, 10080, 20160});
        return even_ticks(step, most,
                          [](double days) { return iso_text_of_days(days).substr(0, 16); });
    }
    const double months = rough / days_in_a_month;
    const auto step = static_cast<Index>(months <= 12 ? least_reaching(months, {1, 2, 3, 6, 12})
                                                      : 12 * round_step(months / 12));
    const CalendarDay start = calendar_day(static_cast<Index>(extent_.least));
    std::vector<Tick> ticks;
    for (Index month = floor_div(12 * start.year + start.month - 1, step) * step;; month += step) {
        const Index year = floor_div(month, 12);
        const CalendarDay day{year, month - 12 * year + 1, 1};
        const auto days = static_cast<double>(day_number(day));
        if (days > extent_.most) return ticks;
        if (days < extent_.least) continue;
        ticks.push_back(
            {days, step < 12 ? fmt::format("{}-{:02}", year, day.month) : std::to_string(year)});
    }
}

std::vector<Tick> Scale::ticks(Index most) const {
    if (axis_.kind == Axis::Kind::unmarked) return {};
    if (!axis_.names.empty()) return named_ticks(most);
    if (axis_.kind == Axis::Kind::logarithmic) return power_ticks(most);
    if (axis_.kind == Axis::Kind::latitudes || axis_.kind == Axis::Kind::longitudes)
        return degree_ticks(most);
    const double largest = std::max(-extent_.least, extent_.most);
    constexpr double last_day = 4e6;  // past the year 9999
    if (axis_.kind == Axis::Kind::dates && largest < last_day) return date_ticks(most);
    double step = round_step(extent_.half_length() / static_cast<double>(most) * 2);
    // One tick gives no scale. The next smaller round step is 2/5 or 1/2 of this one.
    if (std::floor(extent_.most / step) - std::ceil(extent_.least / step) < 1)
        step = round_step(0.39 * step);
    if (axis_.kind == Axis::Kind::whole_numbers) step = std::max(step, 1.0);
    return even_ticks(step, most, [&](double value) { return tick_text(value, step, largest); });
}

}  // namespace shoal::report
