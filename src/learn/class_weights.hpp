#pragma once

#include <cmath>

#include "shoal/table/table.hpp"

namespace shoal {

/// Turns the weights of some rows into integers, which add up to the same in any order. Their total
/// gets 61 bits, and whole weights stay exact.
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

/// A unit for each class's rows, and one for all rows but that class's. So a class of tiny weights
/// is counted as finely as any.
struct ClassUnits {
    /// Collective. It reads the table if that has classes and weights.
    explicit ClassUnits(const Table& table);

    std::vector<WeightUnit> own;  ///< The last is for classes that the model does not know
    std::vector<WeightUnit> rest;
};

}  // namespace shoal
