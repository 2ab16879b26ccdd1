#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shoal {

/// The loss that a regression minimises. It decides what a prediction stands for, and so which
/// scores judge it.
struct Objective {
    enum class Kind : std::uint8_t {
        squared,   ///< The prediction is a mean
        absolute,  ///< A median
        poisson,   ///< A mean count
        quantile
    };

    Kind kind = Kind::squared;
    double quantile = 0.5;  ///< Between 0 and 1. The absolute loss leaves it at the median

    /// From `squared`, `absolute`, `poisson` or `quantile:Q`. Throws an `Error` for any other text.
    static Objective parse(std::string_view text);
    std::string text() const;

    bool predicts_quantile() const { return kind == Kind::absolute || kind == Kind::quantile; }
    bool operator==(const Objective&) const = default;
};

}  // namespace shoal
