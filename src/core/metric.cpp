#include "shoal/core/metric.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr std::array<std::string_view, 5> metric_names{"euclidean", "manhattan", "chebyshev",
                                                       "minkowski:", "cosine"};

}  // namespace

Metric Metric::named(std::string_view text) {
    const std::string_view prefix = metric_names[static_cast<std::size_t>(Kind::minkowski)];
    if (text.starts_with(prefix)) {
        const double power = parse_real(text.substr(prefix.size())).value_or(0);
        if (power >= 1 && power <= 32) return {Kind::minkowski, power};
    } else if (const auto* found = std::ranges::find(metric_names, text);
               found != metric_names.end()) {
        return {static_cast<Kind>(found - metric_names.begin())};
    }
    throw input_error(
        fmt::format("--metric is '{}', and must be euclidean, manhattan, chebyshev, cosine, "
                    "or minkowski:P with P from 1 to 32",
                    text));
}

std::string Metric::name() const {
    const std::string word(metric_names[static_cast<std::size_t>(kind)]);
    return kind == Kind::minkowski ? fmt::format("{}{}", word, power) : word;
}

double Metric::from_reduced(double reduced) const {
    if (kind == Kind::euclidean) return std::sqrt(reduced);
    return kind == Kind::minkowski ? std::pow(reduced, 1 / power) : reduced;
}

void Metric::describe(OptionList& options) {
    options.parsed(
        "metric", [this](std::string_view text) { *this = named(text); }, [this] { return name(); },
        "The distance: euclidean, manhattan, chebyshev, minkowski:P or cosine");
}

void Metric::serialize(Archive& archive) {
    std::string text = name();
    archive("name", text);
    if (archive.loading()) *this = named(text);
}

}  // namespace shoal
