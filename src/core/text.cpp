#include "shoal/core/text.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/unicode.hpp"

namespace shoal {
namespace {

template <class T>
std::optional<T> parse_whole(std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    T value{};
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, value);
    if (error != std::errc{} || end != last) return std::nullopt;
    return value;
}

struct Quantity {
    double amount;
    std::string unit;  // in lower case
};

std::optional<Quantity> parse_quantity(std::string_view text) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const auto amount = parse_real(text.substr(0, digits));
    if (!amount) return std::nullopt;
    std::string unit;
    for (const char letter : text.substr(digits)) {
        if (letter != ' ')
            unit += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    return Quantity{*amount, unit};
}

std::optional<double> parse_clock(std::string_view text) {
    double days = 0;
    const std::size_t dash = text.find('-');
    if (dash != std::string_view::npos) {
        const auto count = parse_integer(text.substr(0, dash));
        if (!count) return std::nullopt;
        days = static_cast<double>(*count);
        text.remove_prefix(dash + 1);
    }
    std::vector<std::string> parts = split(text, ':');
    if (parts.size() > 3) return std::nullopt;
    if (dash != std::string_view::npos) parts.resize(3, "0");  // after the days come the hours
    double seconds = 0;
    for (const std::string& part : parts) {
        const auto count = parse_integer(part);
        if (!count || *count < 0) return std::nullopt;
        seconds = 60 * seconds + static_cast<double>(*count);
    }
    return 86400 * days + seconds;
}

Index edit_distance(std::string_view a, std::string_view b) {
    std::vector<Index> costs(b.size() + 1);
    std::iota(costs.begin(), costs.end(), 0);
    for (const char letter : a) {
        Index diagonal = costs[0]++;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const Index replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = costs[j];
            costs[j] = std::min({replaced, costs[j] + 1, costs[j - 1] + 1});
        }
    }
    return costs.back();
}

}  // namespace

std::optional<Index> parse_integer(std::string_view text) {
    return parse_whole<Index>(text);
}

std::optional<double> parse_real(std::string_view text) {
    return parse_whole<double>(text);
}

std::optional<bool> parse_boolean(std::string_view text) {
    const std::string_view word = text.size() == 4 ? "true" : "false";
    if (text.size() != word.size() || (text[0] | 0x20) != word[0] ||
        strncasecmp(text.data(), word.data(), word.size()) != 0)
        return std::nullopt;
    return word == "true";
}

std::optional<Index> parse_size(std::string_view text) {
    const auto quantity = parse_quantity(text);
    if (!quantity) return std::nullopt;
    const std::string unit = quantity->unit.empty() ? "m" : quantity->unit;
    const std::size_t power = std::string_view("bkmgt").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) {
        return std::nullopt;
    }
    const double bytes = std::ldexp(quantity->amount, 10 * static_cast<int>(power));
    if (bytes >= 0x1p62) return std::nullopt;
    return static_cast<Index>(bytes);
}

std::optional<double> parse_duration(std::string_view text) {
    if (text.find_first_of(":-") != std::string_view::npos) return parse_clock(text);
    const auto quantity = parse_quantity(text);
    if (!quantity) return std::nullopt;
    constexpr std::array<std::pair<std::string_view, double>, 6> units{
        {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}}};
    for (const auto& [unit, seconds] : units) {
        if (unit == quantity->unit) return quantity->amount * seconds;
    }
    return std::nullopt;
}

std::string format_count(Index count) {
    std::string digits = std::to_string(count);
    for (Index at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3)
        digits.insert(at, ",");
    return digits;
}

std::string format_size(Index bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    auto amount = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; amount >= 1024; ++unit) amount /= 1024;
    return fmt::format("{:.{}f} {}", amount, unit > 0 && amount < 100 ? 1 : 0, units[unit]);
}

std::string format_duration(double seconds) {
    if (seconds < 59.95) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
    const Index whole = std::llround(seconds);
    if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string format_shape(const Shape& shape) {
    std::vector<std::string> lengths;
    for (const Index length : shape) lengths.push_back(format_count(length));
    return shape.empty() ? "a single value" : join(lengths, " x ");
}

std::string format_real(double value) {
    return fmt::format("{:.6g}", value);
}

std::string counted(Index count, std::string_view noun) {
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
    std::string text;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (i > 0) text += separator;
        text += parts[i];
    }
    return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts(1);
    for (const char letter : text) {
        if (letter == separator) {
            parts.emplace_back();
        } else {
            parts.back() += letter;
        }
    }
    return parts;
}

bool in_natural_order(const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
}

std::string listed(std::span<const std::string> names, Index most) {
    if (std::ssize(names) <= most) return join(names, ", ");
    return fmt::format("{} and {} more", join(names.first(most), ", "),
                       format_count(std::ssize(names) - most));
}

std::string suggestion(std::string_view typed, std::span<const std::string> names,
                       std::string_view prefix) {
    Index closest = std::min<Index>(3, std::ssize(typed) / 3) + 1;
    std::string advice;
    for (const std::string& name : names) {
        if (std::abs(std::ssize(name) - std::ssize(typed)) >= closest) continue;
        const Index distance = edit_distance(typed, name);
        if (distance >= closest) continue;
        closest = distance;
        advice = fmt::format(" Did you mean '{}{}'?", prefix, name);
    }
    return advice;
}

std::string printable(std::string_view text, bool keep_lines) {
    return with_escapes(text, [keep_lines](char32_t code) {
        const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
        // The separators of lines and paragraphs, and what embeds, overrides or isolates a
        // direction.
        const bool moves_text =
            (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
        return (is_control && !(code == '\n' && keep_lines)) || moves_text;
    });
}

bool print_to(std::FILE* stream, std::string_view text) {
    const bool is_taken = std::fwrite(text.data(), 1, text.size(), stream) == text.size();
    return std::fflush(stream) == 0 && is_taken;
}

std::string top_names(std::span<const std::string> names, std::span<const double> values,
                      Index count) {
    std::vector<std::pair<double, std::size_t>> ranked;
    for (std::size_t j = 0; j < values.size(); ++j) {
        if (values[j] > 0) ranked.emplace_back(-values[j], j);
    }
    std::vector<std::string> top(std::min(count, std::ssize(ranked)));
    std::partial_sort(ranked.begin(), ranked.begin() + std::ssize(top), ranked.end());
    for (std::size_t i = 0; i < top.size(); ++i) top[i] = names[ranked[i].second];
    return join(top, ", ");
}

}  // namespace shoal
