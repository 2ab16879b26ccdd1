#pragma once

#include <functional>

#include "shoal/core/array.hpp"

namespace shoal {

/// A vector of numbers that may be too long for memory, and is read in slices from wherever it
/// lies.
struct LongArray {
    Type type = Type::f64;
    Index size = 0;

    /// Local. It may throw an `Error`.
    std::function<Array(Range)> read;
};

}  // namespace shoal
