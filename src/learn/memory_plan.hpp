#pragma once

#include "shoal/learn/learner.hpp"

namespace shoal {

/// How a rank's memory is spent. No choice here changes a bit of the result.
struct MemoryPlan {
    Index working = 0;  ///< The method, and the buffers for reading and writing
    Index table = 0;    ///< The fullest rank's rows
    bool resident = false;
    Index spare = 0;  ///< What is left for optional caches

    Index total() const { return working + (resident ? table : 0); }
};

/// Keeps the table in memory if it fits and is read more than once, and otherwise streams it.
/// Throws an `Error` if even that needs more than `budget`.
MemoryPlan plan_memory(const Table& table, const Footprint& footprint, bool writes_rows,
                       Index budget);

/// The memory of the partials of one reduction over the table, each of `size` numbers.
Index reduction_bytes(const Table& table, Index size);

}  // namespace shoal
