#include "io/source/axis_slice.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/date_text.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr double full_circle = 360;

/// The colon between the ends, where those may be times with colons of their own.
std::size_t colon_between_ends(std::string_view range) {
    const auto is_end = [](std::string_view end) { return end.empty() || parse_iso_date(end); };
    for (std::size_t at = range.find(':'); at != std::string::npos; at = range.find(':', at + 1)) {
        if (is_end(range.substr(0, at)) && is_end(range.substr(at + 1))) return at;
    }
    return parse_iso_date(range) ? std::string::npos : range.find(':');
}

double number_at_end(const AxisSlice& slice, const std::string& end, double if_open) {
    if (end.empty()) return if_open;
    if (const auto number = parse_real(end); number && std::isfinite(*number)) return *number;
    if (const auto date = parse_iso_date(end)) return date->days();
    throw input_error(fmt::format("--slice {}: '{}' is not a number", slice.text, end));
}

std::vector<bool> texts_between(const AxisSlice& slice, std::span<const std::string> texts) {
    const auto place_of = [&](const std::string& end, Index if_open) -> Index {
        if (end.empty()) return if_open;
        const auto found = std::ranges::find(texts, end);
        if (found != texts.end()) return found - texts.begin();
        throw input_error(fmt::format("--slice {}: {} has no entry '{}'. It has {}", slice.text,
                                      slice.axis, end, listed(texts)));
    };
    const Index from = place_of(slice.from, 0);
    const Index to = place_of(slice.to, std::ssize(texts) - 1);
    std::vector<bool> kept(texts.size());
    for (Index i = std::min(from, to); i <= std::max(from, to); ++i) kept[i] = true;
    return kept;
}

}  // namespace

AxisSlice AxisSlice::parse(const std::string& text) {
    const std::size_t equals = text.rfind('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
        throw input_error(
            fmt::format("--slice is '{}', and must be AXIS=FROM:TO, as in lat=20:80", text));
    const std::string range = text.substr(equals + 1);
    const std::size_t colon = colon_between_ends(range);
    return {text, text.substr(0, equals), range.substr(0, colon),
            colon == std::string::npos ? range : range.substr(colon + 1)};
}

std::vector<bool> AxisSlice::entries_in(const GridAxis& coordinate) const {
    if (coordinate.values.type() == Type::text)
        return texts_between(*this, coordinate.values.texts());
    const double first = number_at_end(*this, from, -HUGE_VAL);
    const double last = number_at_end(*this, to, HUGE_VAL);
    const bool wraps = coordinate.is_longitude() && std::isfinite(last - first);
    const double span =
        last >= first ? last - first : std::fmod(last - first, full_circle) + full_circle;

    const Vector values = coordinate.places();
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    for (const double value : values) {
        least = std::fmin(least, value);
        most = std::fmax(most, value);
    }
    // An end such as 0.1 must catch the coordinate that was rounded from it, or summed up to it.
    const Type type = coordinate.values.type();
    const double rounding = type == Type::f32 ? 0x1p-23 : type == Type::f64 ? 0x1p-40 : 0;
    std::vector<bool> kept;
    for (const double value : values) {
        const double slack =
            rounding * (type == Type::f32 ? std::abs(value) : std::max(-least, most));
        if (wraps) {
            const double east = std::fmod(value + slack - first, full_circle);
            kept.push_back((east < 0 ? east + full_circle : east) <= span + 2 * slack);
        } else {
            kept.push_back(value >= std::min(first, last) - slack &&
                           value <= std::max(first, last) + slack);
        }
    }
    if (std::ranges::count(kept, true) > 0) return kept;
    throw input_error(fmt::format("--slice {} leaves no cell: {} has {} from {} to {}", text, axis,
                                  counted(coordinate.length, "value"), format_real(least),
                                  format_real(most)));
}

Error AxisSlice::use_where(bool are_dates) const {
    std::vector<std::string> conditions;
    if (!from.empty()) conditions.push_back(fmt::format("--where '{}>={}'", axis, from));
    if (!to.empty()) conditions.push_back(fmt::format("--where '{}<={}'", axis, to));
    const auto is_date = [](const std::string& end) { return end.empty() || parse_iso_date(end); };
    if (conditions.empty() || (are_dates && !(is_date(from) && is_date(to))))
        conditions = {fmt::format("--where, as in --where '{}>=2001-01-31'", axis)};
    return input_error(fmt::format("--slice {}: {} runs along the rows. Choose those with {}", text,
                                   axis, join(conditions, " ")));
}

}  // namespace shoal
