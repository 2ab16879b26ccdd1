#pragma once

#include <cmath>

#include "shoal/table/table.hpp"

namespace shoal {

/// Converts weights to fixed-point integers, whose sum does not depend on the order. The `total` is
/// scaled to 61 bits, and whole weights stay exact.
class WeightUnit {
public:
    /// For rows that all have the weight 1.
    WeightUnit() = default;
    explicit WeightUnit(double total)
        : factor_(total > 0 ? std::ldexp(1.0, std::min(1000, 60 - std::ilogb(total))) : 1) {}

    Index fixed(double weight) const { return std::llrint(weight * factor_); }
    double real(Index fixed) const { return static_cast<double>(fixed) / factor_; }

private:
    double factor_ = 1;
};

/// A fixed-point unit for each class's rows, and one for all rows outside that class, so that a
/// class with tiny weights is counted as precisely as any other.
struct ClassUnits {
    /// Collective. It reads the table if that has classes and weights.
    explicit ClassUnits(const Table& table);

    std::vector<WeightUnit> own;  ///< The last is for classes that the model does not know
    std::vector<WeightUnit> rest;
    WeightUnit
        all;  ///< For all rows. It is fine enough for fractions of a row, also without weights
};

}  // namespace shoal
