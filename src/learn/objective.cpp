#include "shoal/learn/objective.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "shoal/core/error.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// In the order of `Objective::Kind`.
const std::vector<std::string>& objective_names() {
    static const std::vector<std::string> names{"squared", "absolute", "poisson", "quantile"};
    return names;
}

}  // namespace

Objective Objective::parse(std::string_view text) {
    const std::vector<std::string>& names = objective_names();
    const std::string_view name = text.substr(0, text.find(':'));
    const auto found = std::ranges::find(names, name);
    const auto kind = static_cast<Kind>(found - names.begin());
    if (found == names.end() || (kind != Kind::quantile && name != text)) {
        throw input_error(
            fmt::format("--objective must be squared, absolute, poisson or quantile:Q, not '{}'.{}",
                        text, suggestion(name, names)));
    }
    if (kind != Kind::quantile) return {kind};
    const double quantile = name == text ? 0 : parse_real(text.substr(name.size() + 1)).value_or(0);
    if (quantile > 0 && quantile < 1) return {kind, quantile};
    throw input_error(fmt::format(
        "--objective needs a quantile above 0 and below 1, as in quantile:0.9, not '{}'", text));
}

std::string Objective::text() const {
    const std::string& name = objective_names().at(static_cast<std::size_t>(kind));
    return kind == Kind::quantile ? fmt::format("{}:{}", name, quantile) : name;
}

}  // namespace shoal
