#pragma once

#include "shoal/core/options.hpp"
#include "shoal/core/record.hpp"

namespace shoal {

/// A distance between rows. Kernels work with its reduced form, which has the same order and needs
/// no root: the sum of squares, say.
struct Metric {
    enum class Kind : std::uint8_t { euclidean, manhattan, chebyshev, minkowski, cosine };

    Kind kind = Kind::euclidean;
    double power = 2;  ///< Of Minkowski's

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
