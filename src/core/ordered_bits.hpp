#pragma once

#include <bit>
#include <limits>

#include "shoal/core/types.hpp"

namespace shoal {

/// Maps doubles to integers of the same order. -0 and 0 map to 0, and NaNs beyond the infinities.
inline Index ordered_bits(double value) {
    const auto bits = std::bit_cast<Index>(value + 0.0);
    return bits < 0 ? bits ^ std::numeric_limits<Index>::max() : bits;
}

inline double from_ordered_bits(Index bits) {
    return std::bit_cast<double>(bits < 0 ? bits ^ std::numeric_limits<Index>::max() : bits);
}

}  // namespace shoal
