#include "learn/validation/parameter_grid.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_candidates = 10'000;

Error too_many_candidates() {
    return input_error(
        fmt::format("--grid makes more than {} candidates", format_count(most_candidates)));
}

std::vector<std::string> grid_values(const std::string& list) {
    std::vector<std::string> values;
    for (std::string item : split(list, ',')) {
        item.erase(0, item.find_first_not_of(' '));
        const std::size_t dots = item.find("..");
        if (dots == std::string::npos) {
            values.push_back(item);
            continue;
        }
        const auto first = parse_integer(item.substr(0, dots));
        const auto last = parse_integer(item.substr(dots + 2));
        if (!first || !last || *last < *first)
            throw input_error(
                fmt::format("'{}' is no rising range of whole numbers, such as 2..10", item));
        if (static_cast<double>(*last) - static_cast<double>(*first) >= most_candidates)
            throw too_many_candidates();
        for (Index step = 0; step <= *last - *first; ++step)
            values.push_back(std::to_string(*first + step));
    }
    return values;
}

void require_searchable(const Learner& learner, const std::string& key, const std::string& value) {
    const std::unique_ptr<Learner> trial = learner.clone();
    if (const auto dot = key.find('.');
        dot != std::string::npos &&
        std::ranges::none_of(trial->options().all(), [&](const Option& option) {
            return option.key().starts_with(key.substr(0, dot + 1));
        }))
        throw input_error(fmt::format("there is no step '{}' with options. Add it with --step",
                                      key.substr(0, dot)));
    trial->options().set(key, value);
    const Option& option = *trial->options().find(key);
    if (option.column_use() != Option::ColumnUse::none ||
        (option.dataset() != nullptr && parse_dataset_name(value)))
        throw input_error("a grid cannot range over columns or files");
}

}  // namespace

ParameterGrid::ParameterGrid(const std::vector<std::string>& entries, const Learner& learner) {
    Index count = 1;
    for (const std::string& entry : entries) {
        try {
            const std::size_t equals = entry.find('=');
            if (equals == std::string::npos) throw input_error("write it as KEY=a,b,c");
            const Axis axis{entry.substr(0, equals), grid_values(entry.substr(equals + 1))};
            if (std::ranges::count(axes_, axis.key, &Axis::key) > 0)
                throw input_error(axis.key + " has a grid already");
            for (const std::string& value : axis.values)
                require_searchable(learner, axis.key, value);
            axes_.push_back(axis);
        } catch (const Error& error) {
            throw input_error(fmt::format("--grid {}: {}", entry, error.what()));
        }
        count *= std::ssize(axes_.back().values);
        if (count > most_candidates) throw too_many_candidates();
    }
    for (Index candidate = 0; candidate < count; ++candidate) {
        const Learner& own = *learners_.emplace_back(learner.clone());
        for (std::size_t axis = 0; axis < axes_.size(); ++axis)
            own.options().set(axes_[axis].key, value(candidate, axis));
    }
}

const std::string& ParameterGrid::value(Index candidate, std::size_t axis) const {
    for (std::size_t later = axes_.size() - 1; later > axis; --later)
        candidate /= std::ssize(axes_[later].values);
    return axes_[axis].values[candidate % std::ssize(axes_[axis].values)];
}

std::string ParameterGrid::name(Index candidate) const {
    std::vector<std::string> settings;
    settings.reserve(axes_.size());
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
        settings.push_back(axes_[axis].key + '=' + value(candidate, axis));
    return settings.empty() ? std::string(learner(candidate).traits().name) : join(settings, ", ");
}

std::vector<std::string> ParameterGrid::edges_at(Index candidate) const {
    std::vector<std::string> edges;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const auto& [key, values] = axes_[axis];
        Vector numbers;
        for (const std::string& text : values) {
            if (const auto number = parse_real(text)) numbers.push_back(*number);
        }
        if (numbers.size() < values.size()) continue;
        const auto [least, most] = std::ranges::minmax(numbers);
        const double own = *parse_real(value(candidate, axis));
        if (least < most && (own == least || own == most) &&
            !learner(candidate).options().find(key)->is_at_limit(own))
            edges.push_back(key + '=' + value(candidate, axis));
    }
    return edges;
}

void ParameterGrid::describe(Record& metrics) const {
    std::vector<std::string> names(size());
    for (Index candidate = 0; candidate < size(); ++candidate) names[candidate] = name(candidate);
    metrics.set("candidates", names);
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        metrics.set(fmt::format("grid/{}/key", axis), axes_[axis].key);
        metrics.set(fmt::format("grid/{}/values", axis), axes_[axis].values);
    }
}

}  // namespace shoal
