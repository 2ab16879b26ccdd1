#pragma once

#include "shoal/core/options.hpp"
#include "shoal/core/record.hpp"

namespace shoal {

/// A distance between rows. Kernels work with its reduced form, which orders pairs the same way but
/// skips the root: for the Euclidean distance, the sum of squares.
struct Metric {
    enum class Kind : std::uint8_t { euclidean, manhattan, chebyshev, minkowski, cosine };

    Kind kind = Kind::euclidean;
    double power = 2;  ///< The exponent of the Minkowski distance

    /// From text such as "minkowski:3". Throws an `Error` that says what is allowed.
    static Metric named(std::string_view text);
    std::string name() const;

    double from_reduced(double reduced) const;

    /// Adds `--metric`.
    void describe(OptionList& options);
    void serialize(Archive& archive);
    bool operator==(const Metric&) const = default;
};

}  // namespace shoal
