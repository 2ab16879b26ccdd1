#include "methods/bayesnet/observations.hpp"

#include <fmt/format.h>

#include <cmath>

#include "shoal/core/text.hpp"

namespace shoal::bayesnet {
namespace {

std::optional<double> number_spelled(const std::string& text) {
    if (const auto truth = parse_boolean(text)) return *truth ? 1 : 0;
    const auto number = parse_real(text);
    return number && !std::isnan(*number) ? number : std::nullopt;
}

std::map<double, Index> values_by_code(const BeliefNetwork::Variable& variable,
                                       const std::vector<std::string>& levels) {
    const std::vector<std::string>& values = variable.values;
    std::map<double, Index> by_number;
    std::map<std::string, Index> by_name;
    for (Index value = 0; value < std::ssize(values); ++value) {
        by_name[values[value]] = value;
        // CSV output writes a value like +ve as '+ve, so that spreadsheets see no formula.
        by_name.emplace('\'' + values[value], value);
        const auto number = number_spelled(values[value]);
        if (number && !by_number.emplace(*number, value).second && levels.empty())
            throw input_error(fmt::format(
                "the values {} and {} of {} are the same number. Give --categorical {}",
                values[by_number[*number]], values[value], variable.name, variable.name));
    }
    if (levels.empty()) return by_number;
    std::map<double, Index> by_level;
    for (std::size_t level = 0; level < levels.size(); ++level) {
        const auto number = number_spelled(levels[level]);
        if (by_name.contains(levels[level])) {
            by_level[static_cast<double>(level)] = by_name[levels[level]];
        } else if (number && by_number.contains(*number)) {
            by_level[static_cast<double>(level)] = by_number[*number];
        }
    }
    return by_level;
}

}  // namespace

Observations::Observations(const BeliefNetwork& network, const Schema& schema) {
    std::map<std::string, Index> columns;
    for (Index j = 0; j < schema.width(); ++j) columns[schema.features[j].name] = j;
    if (schema.target) columns[schema.target->name] = schema.width();
    for (Index v = 0; v < network.size(); ++v) {
        const BeliefNetwork::Variable& variable = network.variables[v];
        const auto found = columns.find(variable.name);
        if (found == columns.end()) {
            absent_.push_back(variable.name);
            continue;
        }
        const std::vector<std::string>& levels = found->second < schema.width()
                                                     ? schema.features[found->second].levels
                                                     : schema.target->levels;
        links_.push_back({&variable, v, found->second, levels, values_by_code(variable, levels)});
    }
}

void Observations::read(const Block& block, Index row, std::span<Index> values) const {
    std::ranges::fill(values, -1);
    for (const Link& link : links_) {
        const bool is_feature = link.column < block.features.columns();
        const double code = is_feature             ? block.features(row, link.column)
                            : block.target.empty() ? NAN
                                                   : block.target[row];
        if (std::isnan(code)) continue;
        const auto found = link.values.find(code);
        if (found == link.values.end()) {
            const bool is_level =
                code < static_cast<double>(link.levels.size()) && !link.levels.empty();
            throw row_error(
                block.global_row(row),
                fmt::format("{} is '{}', and the network has only {}", link.variable->name,
                            is_level ? link.levels[static_cast<Index>(code)] : format_real(code),
                            listed(link.variable->values)));
        }
        values[link.number] = found->second;
    }
}

}  // namespace shoal::bayesnet
