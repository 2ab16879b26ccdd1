#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "shoal/core/array.hpp"

namespace shoal {

/// A vector or a matrix of numbers that may be too long for memory, and is read in runs of rows
/// from wherever it lies.
struct LongArray {
    Type type = Type::f64;
    Index size = 0;  ///< Its rows

    /// Local. It may throw an `Error`.
    std::function<Array(Range)> read;

    Index columns = 0;  ///< None for a vector

    /// If it lies in the memory of many ranks: the rows that this one can read.
    std::optional<Range> held;
    std::shared_ptr<const Array> held_values;

    /// If it is scattered over the ranks in many runs: those that this one can read, rising.
    std::optional<std::vector<Range>> held_runs;

    static LongArray of(Array whole);
    /// Each rank gives its own rows, which begin at `first`.
    static LongArray in_shares(Array mine, Index first, Index size);

    Shape shape_of(Index rows) const;

    /// Whether it takes all ranks to read all of it, and then what this one can read.
    bool is_spread() const { return held || held_runs; }
    std::vector<Range> own_runs() const;

    /// Like `read`, but with no copy of the rows that it holds.
    std::shared_ptr<const Array> share(Range range) const;
};

}  // namespace shoal
