#include "io/input/levels.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <unordered_map>

#include "core/date_text.hpp"
#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

std::vector<std::string> sorted_levels(const TextCounts& counts) {
    std::set<std::string> texts;
    for (const auto& [text, count] : counts.counts()) texts.insert(texts.end(), composed(text));
    std::vector<std::string> levels(texts.begin(), texts.end());

    const auto is_boolean = [](const std::string& text) { return parse_boolean(text).has_value(); };
    if (std::ranges::all_of(levels, is_boolean)) {
        std::map<std::optional<bool>, std::string> spellings;
        for (const std::string& level : levels) spellings.emplace(parse_boolean(level), level);
        levels.clear();
        for (const auto& [truth, spelling] : spellings) levels.push_back(spelling);
        return levels;
    }
    const auto value = [](const std::string& text) { return parse_real(text).value_or(NAN); };
    if (std::ranges::none_of(levels,
                             [&](const std::string& text) { return std::isnan(value(text)); }))
        std::ranges::stable_sort(levels, {}, value);
    return levels;
}

std::string warning_of_unread_dates(const std::string& column,
                                    const std::vector<std::string>& levels) {
    const auto starts_with_date = [](const std::string& level) {
        const std::size_t space = level.rfind(' ');
        return space != std::string::npos && !WrittenDate::parse(level) &&
               WrittenDate::parse(std::string_view(level).substr(0, space));
    };
    if (levels.empty() || !std::ranges::all_of(levels, starts_with_date)) return "";
    return fmt::format(
        "column {} is read as unordered text, since dates such as '{}' are not understood. Save "
        "them as 2024-01-31T12:00:00-05:00",
        column, levels.front());
}

std::string warning_of_letter_case(const std::string& column,
                                   const std::vector<std::string>& levels) {
    std::unordered_map<std::string, const std::string*> first_spellings;
    std::vector<std::string> pairs;
    for (const std::string& level : levels) {
        const auto [first, is_new] = first_spellings.emplace(case_folded(level), &level);
        if (!is_new) pairs.push_back(fmt::format("'{}' and '{}'", *first->second, level));
    }
    if (pairs.empty()) return "";
    return fmt::format("column {} has levels that differ only in letter case, and stay apart: {}",
                       column, listed(pairs, 3));
}

}  // namespace shoal
