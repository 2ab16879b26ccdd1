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
    Index size = 0;  ///< The number of rows

    /// Reads a range of rows, without communicating. It may throw an `Error`.
    std::function<Array(Range)> read;

    Index columns = 0;  ///< 0 for a vector

    /// Set if each rank holds one range of the rows: this rank's range.
    std::optional<Range> held;
    std::shared_ptr<const Array> held_values;

    /// Set if each rank holds several ranges of the rows: this rank's, in ascending order.
    std::optional<std::vector<Range>> held_runs;

    static LongArray of(Array whole);
    /// Each rank gives its own rows, which begin at `first`.
    static LongArray in_shares(Array mine, Index first, Index size);

    Shape shape_of(Index rows) const;

    /// Whether each rank can read only some of the rows, its `own_runs`.
    bool is_spread() const { return held || held_runs; }
    std::vector<Range> own_runs() const;

    /// Like `read`, but makes no copy if `range` is exactly the `held` rows.
    std::shared_ptr<const Array> share(Range range) const;
};

}  // namespace shoal
